"""Gemini's `contents`. All results of one reply are parts of one user message.

A thought signature is a member of the call or text that it signs, and stays there through an edit.
A call may lack an ID, and then gets a numbered one that never reaches the wire.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from ctxls.core.call_ids import number_in, numbered_id
from ctxls.core.errors import MalformedMessageError
from ctxls.core.parts import Part, Result, Role, Segment, WireMessage
from ctxls.dialects.content import role_of, split_result
from ctxls.dialects.dialect import Dialect
from ctxls.dialects.fields import Block, as_object, string_field
from ctxls.dialects.gemini_parts import (
    CALL,
    RESULT,
    SIGNATURE,
    blocks_in,
    key_in,
    member,
    read_part,
    read_result,
    write_part,
    write_result,
)
from ctxls.dialects.providers.others import GOOGLE

_ROLES: dict[str, Role] = {"user": "user", "model": "assistant", "function": "user", "tool": "user"}
_FILES = ("inlineData", "fileData")
_MEMBERS_OF_OTHER_DIALECTS = ("content", "kind", "type")
# From ai.google.dev/gemini-api/docs/thought-signatures, for a call that the model did not sign.
_NO_SIGNATURE = "skip_thought_signature_validator"


class Gemini(Dialect):
    name = "gemini"
    provider = GOOGLE
    has_calls_among_blocks = True
    calls_follow_user = True

    def decode(self, message: WireMessage) -> list[Segment]:
        if foreign := as_object(message, "it").keys() & _MEMBERS_OF_OTHER_DIALECTS:
            raise MalformedMessageError(f"the field `{min(foreign)}` is of another dialect")
        role, blocks = _role_of(message), blocks_in(message)
        ids = _numbered_ids(blocks, CALL if role == "assistant" else RESULT)
        if role == "assistant":
            parts = (read_part(block, role, ids.get(at, "")) for at, block in enumerate(blocks))
            return [Segment(role, tuple(parts), source=message)]
        runs: list[tuple[Role, list[Part]]] = []
        last_result = max(ids, default=-1)
        for at, block in enumerate(blocks):
            if at in ids:
                runs.append(("tool", read_result(block, ids[at])))
                continue
            # Before Gemini 3 a result holds no media, so a tool's files follow it.
            is_prompt = at > last_result and not any(member(block, each) for each in _FILES)
            if not runs or (is_prompt and runs[-1][0] == "tool"):
                runs.append((role, []))
            runs[-1][1].append(read_part(block, role))
        return [Segment(kind, tuple(parts), source=message) for kind, parts in runs or [(role, [])]]

    def encode(self, segments: Sequence[Segment]) -> WireMessage:
        is_reply = segments[0].role == "assistant"
        sources = (each.source for each in segments if each.source is not None)
        fitting = (old for old in sources if (_role_of(old) == "assistant") == is_reply)
        message = next(fitting, {"role": "model" if is_reply else "user"})
        blocks = [block for segment in _in_call_order(segments) for block in _blocks_of(segment)]
        if is_reply:
            blocks = _signed(blocks, blocks_in(message))
        return message | {"parts": blocks} if blocks or message.get("parts") else dict(message)

    def share_message(self, first: Segment, second: Segment) -> bool:
        roles = first.role, second.role
        if "assistant" in roles:
            return first.role == second.role and (_is_new(first) or _is_new(second))
        is_one_source = "tool" in roles and super().share_message(first, second)
        return is_one_source or roles == ("tool", "tool")

    def to_wire(self, messages: Sequence[Any]) -> Sequence[WireMessage]:
        return list(map(_dumped, messages))


def _role_of(message: WireMessage) -> Role:
    return role_of(message, _ROLES) if message.get("role") else "user"


def _is_new(segment: Segment) -> bool:
    """Whether the agent has no such message, in that role."""
    was_reply = segment.source is not None and _role_of(segment.source) == "assistant"
    return segment.source is None or was_reply != (segment.role == "assistant")


def _numbered_ids(blocks: Sequence[Block], kind: str) -> dict[int, str]:
    """By its index, what each call or result is named if it has no ID."""
    counts, ids = Counter[str](), {}
    for index, block in enumerate(blocks):
        if (fields := member(block, kind)) is not None:
            tool = string_field(as_object(fields, f"`{kind}`"), "name")
            counts[tool] += not fields.get("id")
            ids[index] = numbered_id(tool, counts[tool])
    return ids


def _in_call_order(segments: Sequence[Segment]) -> list[Segment]:
    """Without IDs, only their order tells one tool's results apart."""
    places: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
    for index, segment in enumerate(segments):
        result = segment.parts[0] if segment.role == "tool" else None
        if isinstance(result, Result) and (number := number_in(result.call_id)) is not None:
            places[result.call_id.removesuffix(str(number))].append((number, index))
    ordered = list(segments)
    for found in places.values():
        for (_, place), (_, index) in zip(found, sorted(found), strict=True):
            ordered[place] = segments[index]
    return ordered


def _blocks_of(segment: Segment) -> list[Block]:
    if segment.role != "tool":
        return [write_part(part, segment.role) for part in segment.parts]
    result, content = split_result(segment)
    top_level = set(map(id, blocks_in(segment.source or {})))
    inside = [part for part in content if id(part.source) not in top_level]
    beside = [write_part(part, "user") for part in content if id(part.source) in top_level]
    return [write_result(result, inside), *beside]


def _signed(blocks: list[Block], old: Sequence[Block]) -> list[Block]:
    """A reply's signature goes on whichever call is first. The agent's own is left as it is."""
    own = next((block for block in old if member(block, CALL) is not None), None)
    for index, block in enumerate(blocks):
        if member(block, CALL) is not None:
            if block is not own and not member(block, SIGNATURE):
                signature = member(own or {}, SIGNATURE) or _NO_SIGNATURE
                blocks[index] = block | {key_in(block, SIGNATURE): signature}
            break
    return blocks


def _dumped(value: Any) -> Any:
    """Google's SDK takes its own objects, as a message or as its parts."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", exclude_none=True, by_alias=True)
    parts = value.get("parts") if isinstance(value, dict) else None
    if isinstance(parts, list) and any(hasattr(part, "model_dump") for part in parts):
        return value | {"parts": list(map(_dumped, parts))}
    return value
