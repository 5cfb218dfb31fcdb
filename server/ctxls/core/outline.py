"""The thin outline that all formats share. Spans are relative to their block."""

from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from ctxls.core.spans import Span


class PartKind(StrEnum):
    TEXT = "text"
    OUTPUT = "output"
    """What a tool returned."""
    ARGUMENTS = "arguments"
    THINKING = "thinking"
    IMAGE = "image"
    ATTACHMENT = "attachment"
    """Anything else that is not text, such as a PDF."""


class PartEditing(Enum):
    """What `Format.replace_part` may put in a part's place."""

    ANY_TEXT = auto()
    JSON_OBJECT = auto()
    REMOVAL = auto()
    """Only the empty text, which removes the part."""
    READ_ONLY = auto()


@dataclass(frozen=True, slots=True)
class Part:
    """A piece of a turn or unit: a body, a slot's string with its quotes, or a marker's line."""

    name: str
    role: str
    span: Span
    size: int
    """What it adds to a request, which for a marker's line is more than its length."""
    kind: PartKind = PartKind.TEXT
    tool: str | None = None
    """The tool that was called, or that gave the output."""
    editing: PartEditing = PartEditing.ANY_TEXT
    is_required: bool = False
    """The provider wants it back, so nothing takes it away to make room."""

    @property
    def is_output(self) -> bool:
        return self.kind is PartKind.OUTPUT

    @property
    def is_prose(self) -> bool:
        """Words or output, as opposed to a call, thinking or a marker's line."""
        return self.kind in (PartKind.TEXT, PartKind.OUTPUT)


@dataclass(frozen=True, slots=True)
class ImageReference:
    id: str
    span: Span


class CallOutline(NamedTuple):
    id: str
    """Empty in a format whose results follow in the order of the calls."""
    name: str
    """Inert, such as `bash: pytest -q`."""
    changed_files: tuple[str, ...]
    read_file: str | None


@dataclass(frozen=True, slots=True)
class Entry:
    """A turn or a unit. `label` and `role` are as written, so treat them as untrusted."""

    label: str
    """`turn 3` or `unit u3`."""
    role: str
    head: Span
    """What to select when jumping here: the header line, or the unit's ID."""
    summary: str
    """Inert. What it is about: its calls if it has any, or else its first words."""
    parts: tuple[Part, ...]
    tools: tuple[str, ...] = ()
    images: tuple[ImageReference, ...] = ()
    calls: tuple[CallOutline, ...] = ()
    answers: str | None = None
    """For a turn that is a result, the `id` of its call."""
    is_prompt: bool = False
    """It holds the person's own words, and so starts a task."""


def summary_of_calls(calls: tuple[CallOutline, ...]) -> str:
    more = f" (+{len(calls) - 1} more)" if len(calls) > 1 else ""
    return calls[0].name + more if calls else ""
