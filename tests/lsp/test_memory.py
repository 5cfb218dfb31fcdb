"""A long session leaves no old versions of a file behind."""

import asyncio
import gc
import threading
import weakref

import pytest

from ctxls.analysis.checker import check
from ctxls.analysis.snapshot import DocumentSnapshot
from ctxls.engine import Session
from ctxls.lsp.mirror import Mirror
from ctxls.workspace.live_file import LiveFile
from support.editor import PATIENCE_SECONDS
from support.files import read, replaced
from support.messages import assistant, user


@pytest.fixture
def no_collector():
    gc.disable()
    yield
    gc.enable()


@pytest.mark.parametrize("document", ["text", "structured"])
def test_a_checked_version_is_freed_at_once(no_collector, tmp_path, document):
    session = Session.create(tmp_path, document=document)
    session.append(user("Use port 8080."), assistant("Done."))
    session.next_request()
    live = LiveFile(session.path)
    edited = live.format.parse(replaced(read(session.path), "8080", "9090"))
    assert not check(DocumentSnapshot(live.format, edited, live.inspect().sync_status.facts)).errors
    reference = weakref.ref(edited)
    del edited
    assert reference() is None


async def test_a_stalled_loop_gets_only_the_latest_states(session, monkeypatch):
    mirror, states, inspected = Mirror(session.path, None), [], threading.Condition()
    real_inspect, taken = mirror.live.inspect, []

    def inspect():
        result = real_inspect()
        with inspected:
            states.append(result)
            inspected.notify()
        return result

    def is_seen():
        return states and states[-1].on_disk.document.text == read(session.path)

    monkeypatch.setattr(mirror.live, "inspect", inspect)
    mirror.watch(taken.append)
    for step in range(20):
        session.append(assistant(f"Step {step}."))
        with inspected:
            assert inspected.wait_for(is_seen, PATIENCE_SECONDS)
    mirror.stop_watching().join()
    await asyncio.sleep(0)
    assert [each.serial for each in taken] == [each.serial for each in states[-8:]]
