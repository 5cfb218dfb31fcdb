"""Messages as text for a person to read."""

from collections.abc import Iterable

from ctxls.core.format import PlainMessage
from ctxls.core.inert import excerpt, visible
from ctxls.core.lines import with_lf
from ctxls.formats.structured.units import NOTE_ROLE

_INDENT = "    "


def transcript(messages: Iterable[PlainMessage]) -> str:
    """Bodies are indented, so that no text can pass for the start of a message."""
    sections = []
    for message in messages:
        lines = [
            *(f"[thinking] {thought}".rstrip() for thought in message.thinking),
            *message.texts,
            *(f"[image {image}]" for image in message.images),
            *(f"[attachment] {attachment}" for attachment in message.attachments),
            *(f"[call] {call}" for call in message.calls),
        ]
        body = visible(with_lf("\n".join(lines))).split("\n")
        indented = "\n".join(_INDENT + line if line else "" for line in body)
        role = "note" if message.role == NOTE_ROLE else excerpt(message.role)
        sections.append(f"── {role} ──\n{indented}\n")
    return "\n".join(sections)
