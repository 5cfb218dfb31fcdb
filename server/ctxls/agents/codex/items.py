"""What Codex makes of its stored items before it sends them."""

from collections.abc import Iterable
from typing import NamedTuple

from ctxls.agents.jsonl import Row
from ctxls.agents.members import count_at, objects_at, text_at
from ctxls.core.errors import MalformedMessageError
from ctxls.core.parts import WireMessage
from ctxls.dialects.fields import without
from ctxls.dialects.table import DIALECTS

DIALECT = "openai-responses"
PRIVATE_MEMBER = "internal_chat_message_metadata_passthrough"
OUTPUT_OF = {
    "function_call": "function_call_output",
    "local_shell_call": "function_call_output",
    "custom_tool_call": "custom_tool_call_output",
}
_LIMIT_MEMBER = "fallback_token_limit_override"
_BYTES_PER_TOKEN = 4
# In tokens for the models that Codex knows, and in bytes for all others.
_DEFAULT_LIMIT = 12_000
_KEPT_PROMPT_TOKENS = 20_000
_NEVER_SENT = ("ghost_snapshot", "other")
_CONTEXT_OPENINGS = (
    "# AGENTS.md instructions",
    *("<environment_context>", "<user_instructions>", "<user_shell_command>", "<skill>"),
    *("<turn_aborted>", "<subagent_notification>", "<recommended_plugins>"),
)


class _Limit(NamedTuple):
    bytes: int
    is_in_tokens: bool


def is_sent(item: Row) -> bool:
    if item.get("type") in _NEVER_SENT or item.get("role") == "system":
        return False
    try:
        DIALECTS[DIALECT].decode(item)
    except (MalformedMessageError, RecursionError):
        return False
    return bool(item.get("type"))


def is_output(item: Row) -> bool:
    return item.get("type") in OUTPUT_OF.values()


def is_from_model(item: Row) -> bool:
    kind = text_at(item, "type")
    return item.get("role") == "assistant" or kind == "reasoning" or kind.endswith("_call")


def is_context(item: Row) -> bool:
    """A message that Codex itself wrote, such as one with the project's instructions."""
    texts = (text_at(block, "text").lstrip() for block in objects_at(item, "content"))
    is_tagged = item.get("role") == "user" and any(t.startswith(_CONTEXT_OPENINGS) for t in texts)
    return is_tagged or item.get("role") == "developer"


def is_prompt(item: Row) -> bool:
    return item.get("role") == "user" and not is_context(item)


def text_of(item: Row, member: str = "content") -> str:
    texts = (text_at(block, "text") for block in objects_at(item, member))
    return text_at(item, member) or "\n".join(filter(None, texts))


def prompt(text: str) -> WireMessage:
    return {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}


def wire_of(item: Row) -> WireMessage:
    return without(item, (PRIVATE_MEMBER,))


def with_cut_output(row: Row, model: str) -> WireMessage:
    """The item of a row, whose output Codex stores whole and cuts as it loads it."""
    item, tokens = wire_of(row["payload"]), count_at(row, "metadata", _LIMIT_MEMBER)
    if not is_output(item):
        return item
    limit = _Limit(_DEFAULT_LIMIT, is_in_tokens=False)
    if tokens or model.startswith(("gpt-", "codex")):
        limit = _Limit((tokens or _DEFAULT_LIMIT) * _BYTES_PER_TOKEN, is_in_tokens=True)
    if isinstance(output := item.get("output"), str):
        return item | {"output": _cut(output, limit)}
    return item | {"output": _cut_blocks(output, limit)} if output else item


def limit_that_keeps(item: Row) -> Row:
    """The metadata with which an output is sent whole."""
    blocks = len(objects_at(item, "output"))
    return {_LIMIT_MEMBER: _tokens(len(_utf8(text_of(item, "output")))) + blocks + 1}


def rebuilt_history(items: Iterable[Row], summary: str) -> list[Row]:
    """For an old compaction, which stored only its summary: the latest prompts, and then that."""
    kept, left = [], _KEPT_PROMPT_TOKENS
    for text in reversed([text_of(item) for item in items if is_prompt(item)]):
        if left <= 0:
            break
        kept.append(_cut(text, _Limit(left * _BYTES_PER_TOKEN, is_in_tokens=True)))
        left -= _tokens(len(_utf8(text)))
    return [*map(prompt, reversed(kept)), prompt(summary or "(no summary available)")]


def _utf8(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def _tokens(size: int) -> int:
    return -(-size // _BYTES_PER_TOKEN)


def _cut(text: str, limit: _Limit) -> str:
    if len(data := _utf8(text)) <= limit.bytes:
        return text
    half = limit.bytes // 2
    head, tail = (
        each.decode(errors="ignore") for each in (data[:half], data[half - limit.bytes :])
    )
    if limit.is_in_tokens:
        return f"{head}…{_tokens(len(data) - limit.bytes)} tokens truncated…{tail}"
    return f"{head}…{len(text) - len(head) - len(tail)} chars truncated…{tail}"


def _cut_blocks(blocks: list[Row], limit: _Limit) -> list[Row]:
    kept, left, omitted = [], limit.bytes, 0
    for block in blocks:
        if block["type"] != "input_text":
            kept.append(block)
        elif left <= 0:
            omitted += 1
        else:
            text = text_at(block, "text")
            kept.append(block | {"text": _cut(text, limit._replace(bytes=left))})
            size = len(_utf8(text))
            left -= _tokens(size) * _BYTES_PER_TOKEN if limit.is_in_tokens else size
    notice = {"type": "input_text", "text": f"[omitted {omitted} text items ...]"}
    return [*kept, notice] if omitted else kept
