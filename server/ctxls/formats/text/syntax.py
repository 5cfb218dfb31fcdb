"""The three kinds of line that are not plain text. `grammar/` says the same for editors."""

import re

_HEADER = (
    r"[ \t]+(?P<number>[0-9]+)[ \t]+role=(?P<role>[A-Za-z][A-Za-z0-9_-]*+)\]\]"
    r"[^\S\r\n]*+(?=[\r\n]|\Z)"
)
HEADER = re.compile(r"\[\[CTX_TURN" + _HEADER)
# The look-behind follows the literal, because a pattern that starts with a literal scans fastest.
HEADER_AT_LINE_START = re.compile(r"\[\[CTX_TURN(?<![^\r\n]\[\[CTX_TURN)" + _HEADER)
IMAGE_REFERENCE = re.compile(r"\[\[CTX_IMAGE (?P<id>[0-9a-f]{64})\]\]")
IMAGE = re.compile(IMAGE_REFERENCE.pattern + r"[^\S\r\n]*+")
ESCAPED = re.compile(r"\\+\[\[CTX_(?:IMAGE|TURN)")
ESCAPABLE = re.compile(r"\\*+\[\[CTX_(?:IMAGE|TURN)")
FOREIGN_START = re.compile(r"\ufeff?\s*+\[\[(?:LIVE_CONTEXT\b|CTX_TURN[ \t]+id=)")

_BEFORE_ESCAPABLE = re.compile(rf"(?<![^\r\n])(?={ESCAPABLE.pattern})")
_ESCAPE = re.compile(rf"(?<![^\r\n])\\(?={ESCAPABLE.pattern})")

WRITTEN_ROLES = ("user", "assistant", "tool")
# Prime Agent's renderer is not public, so it may name a turn after any role of its log.
KNOWN_ROLES = frozenset(
    [*WRITTEN_ROLES, "toolresult", "bashexecution", "custom", "branchsummary", "compactionsummary"]
)
TOOL_ROLES = frozenset(["tool", "toolresult"])
SYSTEM_ROLES = frozenset(["system", "developer"])


def written_role(role: str) -> str:
    """The role in a header for a message of any role."""
    if role.lower() in TOOL_ROLES:
        return "tool"
    return "assistant" if role.lower() == "assistant" else "user"


def header_line(number: int | str, role: str) -> str:
    return f"[[CTX_TURN {number} role={role}]]"


def image_line(image_id: str) -> str:
    return f"[[CTX_IMAGE {image_id}]]"


def escape(text: str) -> str:
    return _BEFORE_ESCAPABLE.sub(r"\\", text) if "[[CTX_" in text else text


def unescape(text: str) -> str:
    return _ESCAPE.sub("", text) if "\\[[CTX_" in text else text
