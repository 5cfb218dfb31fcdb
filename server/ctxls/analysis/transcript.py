"""Messages as text for a person to read."""

from collections.abc import Iterable

from ctxls.core.format import PlainMessage
from ctxls.core.inert import excerpt, visible
from ctxls.core.lines import with_lf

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
        sections.append(f"── {excerpt(message.role)} ──\n{indented}\n")
    return "\n".join(sections)
