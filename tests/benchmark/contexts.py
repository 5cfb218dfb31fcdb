"""Sessions of a given size, and the one-character edit that switches a finding on and off."""

import shutil
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ctxls.engine import Session
from support.messages import assistant, coding_conversation, exchange, image, user

MEGABYTE = 1_000_000
_SHAPES = {
    "conversation": coding_conversation,
    "repetitive log": lambda size: exchange("c", "retrying the connection\n" * (size // 24)),
    "one line": lambda size: exchange("c", "word " * (size // 5)),
}
SHAPES = tuple(_SHAPES)


@dataclass
class Context:
    session: Session
    document: str

    @property
    def path(self):
        return self.session.path

    @property
    def language(self):
        return "clm-context-json" if self.document == "structured" else "clm-context"

    def append(self, text):
        self.session.append(assistant(text))
        if self.document == "structured":
            self.session.next_request()


@dataclass
class Switch:
    """A misspelt role, or a missing comma, half way down the file."""

    line: int
    column: int
    right: str
    wrong: str

    @classmethod
    def in_text(cls, text):
        marker, wrong = ('"kind": "source",', " ") if text[0] == "{" else ("role=tool", "x")
        offset = text.index(marker, len(text) // 2) + len(marker) - 1
        column = offset - text.rindex("\n", 0, offset) - 1
        return cls(text.count("\n", 0, offset), column, text[offset], wrong)


def make_context(document, size, shape="conversation"):
    """Its file holds `size` bytes, near enough, and its window leaves room."""
    directory = tempfile.mkdtemp()
    shutil.copytree(_original(document, size, shape).parent, Path(directory, "clm"))
    return Context(Session.open(directory), document)


@cache
def _original(document, size, shape):
    def make(characters):
        kind = {"dialect": "pi"} if document == "native" else {"document": document}
        messages = [
            user("Use port 8080.", image()),
            *_SHAPES[shape](characters),
            assistant("Done."),
        ]
        session = Session.create(tempfile.mkdtemp(), window=size, messages=messages, **kind)
        if not session.dialect:
            session.next_request()
        return session.path

    return make(size * MEGABYTE // make(MEGABYTE).stat().st_size)
