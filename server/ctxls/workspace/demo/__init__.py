"""A sample session that needs repair."""

from pathlib import Path

from ctxls.engine import Session
from ctxls.store.atomic_file import write_private
from ctxls.workspace.demo.conversation import exchanges

WINDOW = 64_000


def make_demo(directory: Path) -> Path:
    session = Session.create(directory, window=WINDOW, project="tide-chart (demo)")
    for exchange in exchanges():
        session.append(*exchange)
    text = session.path.read_bytes().decode()
    write_private(session.path, _with_mistakes(text).encode())
    return session.path


def _with_mistakes(text: str) -> str:
    """What a model does when it retypes its context: a slip in an ID, a role and a bracket."""
    before, marker, after = text.partition("[[CTX_IMAGE ")
    text = before + marker + after[:20] + after[20:26][::-1] + after[26:]
    text = text.replace("[[CTX_TURN 2 role=assistant]]", "[[CTX_TURN 2 role=asistant]]")
    text = text.replace("[[CTX_TURN 5 role=user]]", "[[CTX_TURN 5 role=user]")
    return text + "\n[[CTX_TURN 20 role=system]]\nKeep every height in metres.\n"
