"""Fails a save, kills it, or lets another writer in, at each of its I/O calls in turn."""

import errno
import os
import signal
from itertools import count

import pytest

from ctxls.engine import Session
from ctxls.store import disk
from saving.seam import Seam
from support.clearhead import Clearhead
from support.commands import ctxls, state_of
from support.files import guarded_edit, guarded_save, read, replaced
from support.messages import assistant, user
from support.prime_agent import PrimeAgent

pytestmark = pytest.mark.slow

MESSAGES = (user("Use port 8080."), assistant("Done."))
either_way = pytest.mark.parametrize("can_exchange", [True, False])


@pytest.fixture(params=["engine", "Prime Agent", "Clearhead"])
def new_file(request, tmp_path):
    def make(number):
        if request.param == "Clearhead":
            return Clearhead(*([message] for message in MESSAGES)).path
        if request.param == "Prime Agent":
            return PrimeAgent(*MESSAGES, name=f"s{number}").path
        session = Session.create(tmp_path / str(number))
        session.append(*MESSAGES)
        return session.path

    return make


def assert_a_later_save_leaves_nothing_behind(path, names, force=False):
    assert guarded_edit(path, "Done.", "Finished.", force=force).status == "saved"
    assert set(path.parent.iterdir()) == names


def fail(gap):
    if gap.endswith("read"):
        raise disk.UnreadableFileError("Cannot read it.")
    raise OSError(errno.EIO, os.strerror(errno.EIO))


@either_way
def test_each_call_fails(new_file, can_exchange):
    outcomes = set()
    for gap in count(step=2):
        path = new_file(gap)
        old, names = read(path), set(path.parent.iterdir())
        with pytest.MonkeyPatch.context() as patch:
            seam = Seam(patch, gap, fail, can_exchange)
            result = guarded_edit(path, "8080", "9090")
        if not seam.reached:
            break
        expected = replaced(old, "8080", "9090") if result.succeeded else old
        assert read(path) == expected, (seam.reached, result.message)
        outcomes.add(result.status)
        # A save that is not on record cannot be told from a proposal that the model staged.
        assert_a_later_save_leaves_nothing_behind(path, names, "history" in result.message)
    assert outcomes == {"refused", "saved"}


@either_way
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_the_process_is_killed_at_each_call(new_file, can_exchange):
    outcomes = set()
    for gap in count():
        path = new_file(gap)
        old, names = read(path), set(path.parent.iterdir())
        if (child := os.fork()) == 0:
            try:
                Seam(pytest.MonkeyPatch(), gap, lambda _: signal.raise_signal(9), can_exchange)
                guarded_edit(path, "8080", "9090")
            finally:
                os._exit(0)
        if not os.WIFSIGNALED(os.waitpid(child, 0)[1]):
            break
        assert read(path) in (old, replaced(old, "8080", "9090"))
        outcomes.add(read(path) == old)
        if state_of(path) == "overwritten":
            assert ctxls("reapply", path).status == 0
            assert read(path) == replaced(old, "8080", "9090")
        assert_a_later_save_leaves_nothing_behind(path, names)
    assert outcomes == {True, False}


@either_way
@pytest.mark.parametrize("read_before_the_save", [True, False])
def test_a_lock_free_writer_in_each_gap(can_exchange, read_before_the_save):
    overwritten, lost_in = 0, []
    for gap in count():
        agent = PrimeAgent(*MESSAGES, name=f"s{gap}")
        base = read(agent.path)

        def slip_in(_, agent=agent, onto=base if read_before_the_save else None):
            agent.append(user("One more thing."), onto=onto)

        with pytest.MonkeyPatch.context() as patch:
            seam = Seam(patch, gap, slip_in, can_exchange)
            result = guarded_save(agent.path, base, replaced(base, "8080", "9090"))
        if not seam.reached:
            break
        assert result.succeeded, seam.reached
        if "9090" not in read(agent.path):
            overwritten += 1
            assert state_of(agent.path) == "overwritten", seam.reached
            assert ctxls("reapply", agent.path).status == 0
        assert read(agent.path).count("9090") == 1, seam.reached
        if read(agent.path).count("One more thing.") != 1:
            lost_in.append(seam.reached)
    assert bool(overwritten) == read_before_the_save
    # Without an exchange, the instant between the comparison and the rename stays open.
    assert lost_in == ([] if can_exchange else ["before rename"])


def test_a_displaced_text_that_conflicts_is_put_back():
    statuses = set()
    for gap in count():
        agent = PrimeAgent(*MESSAGES, name=f"s{gap}")
        base = read(agent.path)
        theirs = replaced(base, "8080", "7070")
        with pytest.MonkeyPatch.context() as patch:
            seam = Seam(patch, gap, lambda _, agent=agent, text=theirs: agent.append(onto=text))
            statuses.add(guarded_save(agent.path, base, replaced(base, "8080", "9090")).status)
        if not seam.reached:
            break
        assert read(agent.path) == theirs, seam.reached
    assert statuses == {"conflict", "saved"}
