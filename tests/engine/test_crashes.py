"""Kills a real process, or fails a call, at each I/O step of each kind of write in turn."""

import errno
import os
import shutil
import signal
import traceback
from itertools import count
from typing import NamedTuple

import pytest

from ctxls.engine import Session, StorageError, UncertainWriteError
from ctxls.engine.prompts import RECEIPT
from ctxls.hosts.session_files import SessionFiles
from ctxls.store import disk
from ctxls.store.ledger import Ledger
from engine.conversations import (
    edit_exchange,
    failed,
    note,
    proposal,
    reword,
    sent,
    spoil,
    started,
    texts,
)
from saving.seam import Seam
from support.files import guarded_edit
from support.messages import assistant, user

pytestmark = pytest.mark.slow

NEW = (user("Three."), assistant("Four."))


class Write(NamedTuple):
    document: str
    prepare: object
    run: object
    if_lost: list
    """What the model gets afterwards if the write had no effect, and then if it had."""
    if_kept: list


def edit(session):
    reword(session, "Two.", "Edited.")


def edit_and_append(session):
    edit(session)
    session.append(*NEW)


def append(session):
    session.append(*NEW)


def stage(session):
    edit_exchange(session, "a", proposal(session, note("Noted.")))


def propose(session):
    session.context_edit(proposal(session, note("Noted.")))


def fail(session):
    session.append(failed("Oops."))


OLD, EDITED = ["Accepted.", "Two."], ["Accepted.", "Edited."]
ORIGINAL, STAGED = ["One.", "Two."], [*OLD, "Noted.", RECEIPT]
ADDED = texts(NEW)
WRITES = {
    "text append": Write("text", sent, append, OLD, OLD + ADDED),
    "text append after an edit": Write("text", edit, append, EDITED, EDITED + ADDED),
    "text boundary": Write("text", edit, sent, EDITED, EDITED),
    "text clean-up": Write("text", fail, Session.discard_failed_turn, [*OLD, "Oops."], OLD),
    "structured append": Write("structured", sent, append, OLD, OLD + ADDED),
    "structured boundary": Write("structured", append, sent, OLD + ADDED, OLD + ADDED),
    "structured edit": Write("structured", edit_and_append, sent, EDITED + ADDED, EDITED + ADDED),
    "structured fallback": Write("structured", spoil, sent, ORIGINAL, ORIGINAL),
    "proposal": Write("structured", sent, propose, OLD, [*OLD, "Noted."]),
    "staged boundary": Write("structured", stage, sent, STAGED, STAGED),
    "reset": Write("structured", sent, Session.reset, OLD, ORIGINAL),
}
each_write = pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)


def revisions_of(directory):
    with Ledger(SessionFiles.of_session(directory).ledger).reading() as transaction:
        return list(transaction.revisions())[::-1]


def copies_of_prepared(tmp_path, write):
    model = tmp_path / "model"
    session = started(model, user("One."), assistant("Two."), document=write.document)
    reword(session, "One.", "Accepted.")
    session.next_request()
    write.prepare(session)
    for step in count():
        yield step, shutil.copytree(model, tmp_path / str(step))


def killed_at(step, job):
    """Whether the job, in a process of its own, reached that step."""
    if child := os.fork():
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert code in (0, -signal.SIGKILL)
        return code != 0
    try:
        Seam(pytest.MonkeyPatch(), step, lambda name: os.kill(os.getpid(), signal.SIGKILL))
        job()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def assert_recovered(directory, write, was_acknowledged):
    model, session = directory.with_name("model"), Session.open(directory)
    before, audit = Session.open(model).audit(), session.audit()
    request = session.next_request()
    outcome = texts(request.messages)
    assert outcome in ([write.if_kept] if was_acknowledged else [write.if_lost, write.if_kept])
    assert audit == before + (list(NEW) if write.run is append and outcome == write.if_kept else [])
    old, new = revisions_of(model), revisions_of(directory)
    assert new[: len(old)] == old
    kinds = [revision.kind for revision in new[len(old) :]]
    assert all(kinds.count(kind) <= 1 for kind in ("edit", "fallback", "reset"))
    assert not list(session.path.parent.glob(".next-*"))
    assert session.status().problem is None
    return outcome


@each_write
def test_killed_at_every_step(tmp_path, write):
    outcomes = []
    for step, directory in copies_of_prepared(tmp_path, write):
        session = Session.open(directory)
        was_killed = killed_at(step, lambda session=session: write.run(session))
        outcomes.append(assert_recovered(directory, write, was_acknowledged=not was_killed))
        if not was_killed:
            break
    assert len(outcomes) > 4
    assert outcomes[0] == write.if_lost


@each_write
def test_a_full_disk_at_every_step_stops_further_writes(tmp_path, write):
    def fill(name):
        if not name.endswith("read"):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    for step, directory in copies_of_prepared(tmp_path, write):
        session, error = Session.open(directory), None
        with pytest.MonkeyPatch.context() as patch:
            seam = Seam(patch, step, fill)
            try:
                write.run(session)
            except UncertainWriteError as raised:
                error = str(raised)
        if seam.reached is None:
            break
        if not seam.reached.endswith("read"):
            assert "the disk is full" in error
            with pytest.raises(UncertainWriteError, match="Open the session again"):
                session.append(user("Never stored."))
            assert_recovered(directory, write, was_acknowledged=False)
    assert step > 3


@pytest.mark.parametrize("document", ["text", "structured"])
def test_killed_at_every_step_of_creation(tmp_path, document):
    for step in count():

        def create(directory=tmp_path / str(step)):
            return Session.create(directory, document=document, messages=NEW, exist_ok=True)

        was_killed = killed_at(step, lambda: create().next_request())
        assert sent(create()) == ADDED
        if not was_killed:
            break
    assert step > 10


def interrupted_before_the_rename(session, job):
    def interrupt(source, target):
        raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(disk, "rename", interrupt)
        with pytest.raises(KeyboardInterrupt):
            job(session)
    with pytest.raises(UncertainWriteError):
        session.next_request()


@pytest.mark.parametrize("document", ["text", "structured"])
def test_a_save_after_a_crash_survives_a_recovery_that_is_killed_too(tmp_path, document):
    model = tmp_path / "model"
    session = started(model, user("One."), assistant("Two."), document=document)
    interrupted_before_the_rename(session, lambda each: (append(each), sent(each)))
    assert "interrupted" in session.status().detail
    assert guarded_edit(session.path, "Two.", "Saved.").succeeded
    for step in count():
        directory = shutil.copytree(model, tmp_path / str(step))
        was_killed = killed_at(step, lambda directory=directory: Session.open(directory))
        recovered = Session.open(directory)
        assert sent(recovered) == ["One.", "Saved.", *ADDED]
        assert recovered.status().state == "accepted"
        if not was_killed:
            break
    assert step > 4


def test_a_conflict_is_reported_and_both_files_are_kept(tmp_path):
    session = started(tmp_path, user("One."), failed("Oops."))
    interrupted_before_the_rename(session, Session.discard_failed_turn)
    reword(session, "Oops.", "Oops, and my own words.")
    (staged,) = session.path.parent.glob(".next-*")
    before = (session.path.read_bytes(), staged.read_bytes())
    with pytest.raises(StorageError, match="conflicts with a later edit"):
        Session.open(tmp_path)
    assert (session.path.read_bytes(), staged.read_bytes()) == before
    staged.replace(session.path)
    assert sent(Session.open(tmp_path)) == ["One."]


def test_a_sync_that_takes_an_edit_is_killed_at_every_step(tmp_path):
    old, model = [user("One."), assistant("Two."), user("yes")], tmp_path / "model"
    assert guarded_edit(
        Session.create(model, dialect="pi", messages=old).path, "One.", "1."
    ).succeeded
    history = [*old, assistant("Four."), user("yes")]
    for step in count():
        directory = shutil.copytree(model, tmp_path / str(step))
        was_killed = killed_at(step, lambda d=directory: Session.open(d).sync(history))
        session = Session.open(directory)
        assert texts(session.sync(history).messages) == ["1.", "Two.", "yes", "Four.", "yes"]
        assert [each.kind for each in revisions_of(directory)[2:]] == ["edit", "append"]
        assert (session.audit(), session.status().state) == (history, "accepted")
        assert not list(session.path.parent.glob(".next-*"))
        if not was_killed:
            break
    assert step > 4
