"""Fields and kinds of block that belong to one dialect alone.

A codec passes on whatever it does not know, so without these it would take another dialect's
history, and show its tool calls as opaque parts. A dialect need not be listed.
"""

from ctxls.core.errors import MalformedMessageError
from ctxls.dialects.fields import Block

_FIELDS = {
    "openai-chat": ("tool_calls", "tool_call_id"),
    "pi": ("stopReason", "toolCallId", "thinkingSignature", "mimeType"),
    "pydantic-ai": ("parts", "part_kind"),
}
_KINDS = {
    "anthropic": ("tool_use", "tool_result", "redacted_thinking", "server_tool_use"),
    "openai-chat": ("image_url",),
    "openai-responses": ("input_text", "output_text", "input_image", "input_file"),
    "pi": ("toolCall",),
}


class ForeignFields:
    """Those of every dialect but one."""

    def __init__(self, dialect: str, *, more_kinds: tuple[str, ...] = ()) -> None:
        self._fields = _all_but(dialect, _FIELDS)
        self._kinds = _all_but(dialect, _KINDS).union(more_kinds)

    def refuse(self, block: Block) -> None:
        """Checks a message or one of its blocks."""
        if not self._fields.isdisjoint(block):
            for name in sorted(self._fields):
                if block.get(name) is not None:
                    raise MalformedMessageError(f"the field `{name}` is of another dialect")
        kind = block.get("type")
        if isinstance(kind, str) and kind in self._kinds:
            raise MalformedMessageError(f"a block of type `{kind}` is of another dialect")


def _all_but(dialect: str, table: dict[str, tuple[str, ...]]) -> frozenset[str]:
    return frozenset(mark for name, marks in table.items() if name != dialect for mark in marks)
