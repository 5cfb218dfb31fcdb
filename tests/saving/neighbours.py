"""What other processes do to a session while it is being saved."""

from ctxls.engine import Session
from support.files import read
from support.messages import assistant


def append_turns(directory, permits, stop, appended):
    session = Session.open(directory)
    while permits.acquire() and not stop.is_set():
        session.append(assistant(f"turn-{appended.value}."))
        appended.value += 1


def poll(path, stop, reads, partial_reads):
    while not stop.wait(0.001):
        text = read(path)
        reads.value += 1
        if not (text.startswith("[[CTX_TURN 1 role=user]]\nNotes:") and text.rstrip()[-1] == "."):
            partial_reads.value += 1
