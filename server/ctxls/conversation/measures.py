"""The digest and the size of a segment."""

import hashlib
import json
import re

from ctxls.core.parts import Call, Image, Opaque, Part, Result, Segment, Text, Thinking
from ctxls.core.pictures import picture_size
from ctxls.core.tokens import FRAMING_SIZE

DIGEST_BYTES = 16
_BASE64_RUN = re.compile(r"[A-Za-z0-9+/_-]{1000,}")
# A document's bytes are mostly fonts and layout, which the model does not read.
_ENCODED_CHARACTERS_PER_READ = 8
_sorted_json = json.JSONEncoder(sort_keys=True).encode


def segment_digest(segment: Segment, key: bytes) -> bytes:
    """Blind to cache markers and key order. Keyed, so that it gives no redacted text away."""
    fields = [segment.role, segment.wire_id]
    for part in segment.parts:
        fields += _fields(part)
    return digest_of(fields, key)


def digest_of(fields: list[str], key: bytes) -> bytes:
    data = f"{list(map(len, fields))}{''.join(fields)}".encode("utf-8", "surrogatepass")
    return hashlib.blake2b(data, digest_size=DIGEST_BYTES, key=key).digest()


def _fields(part: Part) -> tuple[str, ...]:
    match part:
        case Text():
            return "text", part.text
        case Image():
            return "image", part.media_type, part.data
        case Call():
            return "call", part.id, part.name, _canonical(part.arguments)
        case Result():
            return "error" if part.is_error else "result", part.call_id
        case Thinking():
            return "thinking", part.text, part.signature
        case Opaque():
            return "opaque", part.kind, part.content


def _canonical(arguments: str) -> str:
    try:
        return _sorted_json(json.loads(arguments))
    except (ValueError, RecursionError):
        return arguments


def segment_size(segment: Segment) -> int:
    if not segment.is_sent or not segment.parts:
        return 0
    return sum(map(part_size, segment.parts)) + FRAMING_SIZE


def part_size(part: Part) -> int:
    """In characters, as `ctxls.core.tokens` counts."""
    match part:
        case Text():
            return len(part.text)
        case Image():
            return picture_size(part.picture)
        case Call():
            return len(part.name) + len(part.arguments) + FRAMING_SIZE
        case Result():
            return 0
        case Thinking():
            # The readable text may be only a summary of what the signature holds in base64.
            return max(len(part.text), len(part.signature) * 3 // 4)
        case Opaque():
            encoded = sum(map(len, _BASE64_RUN.findall(part.content)))
            return len(part.content) - encoded + encoded // _ENCODED_CHARACTERS_PER_READ


def part_bytes(part: Part) -> int:
    """Roughly what it adds to a request's body."""
    match part:
        case Image():
            return len(part.data)
        case Opaque():
            return len(part.content)
        case Thinking():
            return len(part.text) + len(part.signature)
    return part_size(part)
