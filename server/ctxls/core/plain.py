"""Typed parts as a message for a person to read."""

from ctxls.core.format import PlainMessage
from ctxls.core.parts import Call, Image, Opaque, Segment, Text, Thinking


def plain_segment(segment: Segment) -> PlainMessage:
    parts = segment.parts
    return PlainMessage(
        segment.role,
        tuple(part.text for part in parts if isinstance(part, Text)),
        tuple(part.id for part in parts if isinstance(part, Image)),
        tuple(f"{part.name} {part.arguments}" for part in parts if isinstance(part, Call)),
        tuple(part.text for part in parts if isinstance(part, Thinking)),
        tuple(f"{part.kind} {part.text}".rstrip() for part in parts if isinstance(part, Opaque)),
    )
