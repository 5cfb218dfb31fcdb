"""An editor that truncates the live file and writes it in place, with the agent in between."""

import os
import sys
import threading
import time
from itertools import count

import pytest

from ctxls.engine import Session
from ctxls.store import writers
from saving.seam import Seam
from support.files import guarded_edit, guarded_save, read, replaced
from support.messages import assistant, user

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux was measured.")

TEXTS = ["first secret", "second", "third", "fourth secret", "fifth"]
EDITED = ["first", "second", "third", "fourth", "fifth"]


class Agent:
    def __init__(self, directory, **kind):
        self.session, self.history = Session.create(directory, **kind), []
        self.request(*TEXTS)

    def request(self, *texts):
        turns = enumerate(texts, len(self.history))
        new = [(user, assistant)[number % 2](text) for number, text in turns]
        self.history += new
        if self.session.dialect:
            request = self.session.sync(self.history)
        else:
            self.session.append(*new)
            request = self.session.next_request()
        return [message["content"][0]["text"] for message in request.messages]


class Writer:
    """Has written the first turns of its save."""

    def __init__(self, path):
        text = read(path).replace(" secret", "").encode()
        half = text.index(b"third") + len("third\n")
        self._rest, self._file = text[half:], path.open("wb", buffering=0)
        self._file.write(text[:half])

    def write_rest(self):
        self._file.write(self._rest)

    def finish(self):
        self.write_rest()
        self.close()

    def close(self):
        self._file.close()

    def age(self, seconds):
        os.utime(self._file.fileno(), (time.time() - seconds,) * 2)


@pytest.fixture(params=[{"document": "text"}, {"document": "structured"}, {"dialect": "pi"}])
def agent(request, tmp_path):
    return Agent(tmp_path, **request.param)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(writers, "PATIENCE_SECONDS", 0)


def finish_when_awaited(writer, monkeypatch):
    """The writer goes on only once somebody has seen that it is not done."""
    is_open, once = writers.is_open, threading.Lock()

    def watched(path, **options):
        answer = is_open(path, **options)
        if answer and once.acquire(blocking=False):
            writer.finish()
        return answer

    monkeypatch.setattr(writers, "is_open", watched)


def leftovers(agent):
    return list(agent.session.path.parent.glob(".displaced*"))


def test_a_request_waits_for_the_whole_save(agent, monkeypatch):
    finish_when_awaited(Writer(agent.session.path), monkeypatch)
    assert agent.request("sixth", "seventh") == [*EDITED, "sixth", "seventh"]
    assert not leftovers(agent)


def test_a_stalled_save_is_not_judged_and_counts_once_it_is_whole(agent, impatient):
    writer = Writer(agent.session.path)
    assert agent.request("sixth", "seventh") == [*TEXTS, "sixth", "seventh"]
    assert agent.request("eighth", "ninth")[:5] == TEXTS
    writer.finish()
    agent.session = Session.open(agent.session.path.parents[1])
    assert agent.request() == [*EDITED, "sixth", "seventh", "eighth", "ninth"]
    assert not leftovers(agent)


def test_a_save_that_is_never_closed_counts_in_the_end(agent, impatient):
    writer = Writer(agent.session.path)
    agent.request("sixth", "seventh")
    writer.write_rest()
    writer.age(60)
    for _ in range(2):
        assert agent.request() == [*EDITED, "sixth", "seventh"]
    writer.close()
    assert agent.request() == [*EDITED, "sixth", "seventh"]
    assert not leftovers(agent)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [{"document": "text"}, {"dialect": "pi"}])
def test_nothing_is_lost_at_whichever_step_the_save_begins(tmp_path, monkeypatch, impatient, kind):
    for step in count():
        agent, started = Agent(tmp_path / str(step), **kind), []

        def start(_, agent=agent, started=started):
            started.append(Writer(agent.session.path))

        with monkeypatch.context() as patches:
            seam = Seam(patches, step, start)
            assert agent.request("sixth", "seventh") == [*TEXTS, "sixth", "seventh"], seam.reached
        if not started:
            break
        started[0].finish()
        assert agent.request() == [*EDITED, "sixth", "seventh"], seam.reached
        assert not leftovers(agent)
    assert step > 10


def test_a_guarded_save_waits_too(agent, monkeypatch):
    path = agent.session.path
    base = read(path)
    finish_when_awaited(Writer(path), monkeypatch)
    assert guarded_save(path, base, replaced(base, "fifth", "last")).succeeded
    assert agent.request() == [*EDITED[:4], "last"]


def test_a_guarded_save_never_takes_the_file_from_its_writer(tmp_path, monkeypatch, impatient):
    for step in count():
        agent, started = Agent(tmp_path / str(step)), []

        def start(_, agent=agent, started=started):
            started.append(Writer(agent.session.path))

        with monkeypatch.context() as patches:
            seam = Seam(patches, step, start)
            result = guarded_edit(agent.session.path, "fifth", "last")
        if not started:
            break
        started[0].finish()
        assert result.succeeded or "still writing" in result.message, seam.reached
        assert agent.request() == [*EDITED[:4], "last" if result.succeeded else "fifth"]
    assert step > 5


def test_where_the_system_cannot_tell_a_recent_write_in_place_counts(tmp_path, monkeypatch):
    monkeypatch.setattr(writers, "_ask_system", lambda path: None)
    monkeypatch.setattr(writers, "_LONGEST_GAP_BETWEEN_WRITES_SECONDS", 600)
    (path := tmp_path / "context.txt").write_text("half")
    assert writers.is_open(path)
    os.utime(path, (time.time() - 1,) * 2)
    assert (writers.is_open(path), writers.is_open(path, was_moved=True)) == (False, True)
