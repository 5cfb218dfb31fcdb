"""Names for a conversation that is written back as a new one."""

import re
import secrets
import time
import uuid
from datetime import UTC, datetime

_VERSIONED = re.compile(r"(.*) \(version (\d{1,6})\)", re.DOTALL)
_LONGEST_TITLE = 60


def next_title(title: str) -> str:
    """Tells the new conversation from the old one in the agent's picker."""
    if found := _VERSIONED.fullmatch(title):
        return f"{found[1]} (version {int(found[2]) + 1})"
    return f"{' '.join(title.split())[:_LONGEST_TITLE]} (version 2)".strip()


def uuid7() -> str:
    """An ID that sorts by time (RFC 9562). The standard library has it from Python 3.14."""
    milliseconds = time.time_ns() // 1_000_000
    random = secrets.randbits(12) << 64 | secrets.randbits(62)
    return str(uuid.UUID(int=milliseconds << 80 | 0x7 << 76 | 0b10 << 62 | random))


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
