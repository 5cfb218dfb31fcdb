"""The thin outline that both formats share. Spans are relative to their block."""

from dataclasses import dataclass

from ctxls.core.spans import Span


@dataclass(frozen=True, slots=True)
class Part:
    """One freely editable text: a turn's body, or a slot's string with its quotes."""

    name: str
    role: str
    span: Span
    size: int
    is_output: bool
    """A tool wrote it, so it may be shortened or moved to a file."""
    tool: str | None = None


@dataclass(frozen=True, slots=True)
class ImageReference:
    id: str
    span: Span


@dataclass(frozen=True, slots=True)
class Entry:
    """A turn or a unit. `label` and `role` are as written, so treat them as untrusted."""

    label: str
    """`turn 3` or `unit u3`."""
    role: str
    head: Span
    """What to select when jumping here: the header line, or the unit's ID."""
    summary: str
    parts: tuple[Part, ...]
    tools: tuple[str, ...] = ()
    images: tuple[ImageReference, ...] = ()
