"""A person saves, again and again, while the engine appends in another process."""

import multiprocessing
import re

import pytest

from ctxls.engine import Session
from ctxls.workspace.guarded_save import save
from ctxls.workspace.live_file import LiveFile
from saving.neighbours import append_turns, poll
from support.files import read, replaced
from support.messages import user

pytestmark = pytest.mark.slow

SAVES = 1000


def test_no_edit_and_no_turn_is_lost_or_doubled(tmp_path):
    session = Session.create(tmp_path / "session")
    session.append(user("Notes:\nend."))
    processes = multiprocessing.get_context("spawn")
    permits, stop = processes.Semaphore(0), processes.Event()
    appended, reads, partial_reads = (processes.Value("i") for _ in range(3))
    others = [
        processes.Process(
            target=append_turns, args=(tmp_path / "session", permits, stop, appended)
        ),
        processes.Process(target=poll, args=(session.path, stop, reads, partial_reads)),
    ]
    for process in others:
        process.start()
    live, statuses, draft = LiveFile(session.path), set(), None
    try:
        for number in range(SAVES):
            # Like an editor, it goes on from its own last text, and only sometimes reloads.
            base = live.inspect().document if number % 7 == 0 else draft
            draft = live.parse(replaced(base.text, "\nend.", f"\nedit-{number}.\nend."))
            permits.release()
            statuses.add(save(live, base, draft).status)
    finally:
        stop.set()
        permits.release()
        for process in others:
            process.join()
    assert [process.exitcode for process in others] == [0, 0]
    assert statuses == {"saved", "merged"}
    assert (reads.value > 0, partial_reads.value) == (True, 0)
    for text in (read(session.path), str(session.next_request().messages)):
        assert re.findall(r"edit-(\d+)", text) == list(map(str, range(SAVES)))
        assert re.findall(r"turn-(\d+)", text) == list(map(str, range(appended.value)))
