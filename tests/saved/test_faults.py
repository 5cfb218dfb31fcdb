"""Fills the disk, or kills a write-back, at each of its I/O calls in turn."""

import errno
import os
import signal
from itertools import count

import pytest

from saving.seam import Seam
from support.commands import ctxls, state_of
from support.files import guarded_save, read
from support.transcripts import ClaudeTranscript, opened, written_back

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")]


def fill_disk(gap, reference):
    def fail(name):
        if name.startswith("before"):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with pytest.MonkeyPatch.context() as patch:
        seam = Seam(patch, gap, fail)
        ran = ctxls("write-back", reference)
    return seam.reached and ran.out + ran.err


def kill(gap, reference):
    if (child := os.fork()) == 0:
        try:
            Seam(pytest.MonkeyPatch(), gap * 2, lambda _: signal.raise_signal(9))
            ctxls("write-back", reference)
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.waitpid(child, 0)[1]) and "Killed."


def traces(text):
    return text.count("8080"), text.count("9090"), text.count("A note.")


@pytest.mark.parametrize("interrupt", [fill_disk, kill] if hasattr(os, "fork") else [fill_disk])
def test_the_old_conversation_or_the_new_one_is_left(project, interrupt):
    outcomes = set()
    for gap in count():
        saved = ClaudeTranscript(project).prompt("Use port 8080.").reply("Done.")
        base, before = read(live := opened(saved.path)), saved.path.read_bytes()
        draft = base.replace("8080", "9090") + "\n[[CTX_TURN 9 role=user]]\nA note.\n"
        assert guarded_save(live, base, draft).succeeded
        if not (said := interrupt(gap, live)):
            break
        is_new = saved.path.read_bytes() != before
        assert traces(saved.sent) == ((0, 1, 1) if is_new else (1, 0, 0)), gap
        assert said == "Killed." or ("ritten back" in said) == is_new, said
        outcomes.add(is_new)

        written_back(live)
        assert traces(saved.sent) == traces(read(live)) == (0, 1, 1), gap
        assert (state_of(live), list(saved.path.parent.glob(".*"))) == ("accepted", [])
        written_back(live, "--undo")
        assert traces(saved.sent) == (1, 0, 0), gap
    assert outcomes == {True, False}


def test_a_row_that_the_agent_adds_meanwhile_is_never_lost(project):
    for gap in count(step=2):
        saved = ClaudeTranscript(project).prompt("Use port 8080.").reply("Done.")
        base = read(live := opened(saved.path))
        assert guarded_save(live, base, base.replace("8080", "9090")).succeeded
        with pytest.MonkeyPatch.context() as patch:
            seam = Seam(patch, gap, lambda _, saved=saved: saved.prompt("Meanwhile."))
            ctxls("write-back", live)
        if not seam.reached:
            break
        written_back(live)
        assert (traces(saved.sent), saved.sent.count("Meanwhile.")) == ((0, 1, 0), 1), seam.reached
