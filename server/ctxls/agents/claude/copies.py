"""The rows from which Claude Code makes the edited messages.

Each block goes back into the row that it came from, so that the row's other fields are carried
along, and the screen shows a reminder as a reminder and a prompt as a prompt.
"""

import secrets
from collections.abc import Iterator, Sequence
from itertools import groupby
from uuid import uuid4

from ctxls.agents.claude.messages import (
    RowSource,
    StoredBlock,
    blocks_in,
    is_result,
    messages_of,
    text_of,
)
from ctxls.agents.jsonl import Row
from ctxls.agents.members import object_at
from ctxls.agents.saved import NewMessage
from ctxls.core.alignment import common_prefix
from ctxls.dialects.endpoints.endpoint import Json

# Claude Code goes by the last usage that is not zero, to decide whether the context is full.
_NO_USAGE = dict.fromkeys(
    ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens"), 0
)
_MOST_CHARACTERS_COMPARED = 200


def rows_for(messages: Sequence[NewMessage], model: str | None) -> list[Row]:
    """They are not linked yet."""
    rows: list[Row] = []
    reply: list[Row] = []
    carried: set[int] = set()
    for is_reply, group in groupby(messages, lambda message: message.wire["role"] == "assistant"):
        run = list(group)
        unsent = []
        for origin in (origin for message in run for origin in message.origins):
            unsent += [each for each in origin.rows.unsent if id(each.row) not in carried]
            carried.update(id(each.row) for each in origin.rows.unsent)
        unsent = [each._replace(row=_with_new_id(each.row)) for each in unsent]
        if is_reply:
            reply = [row for message in run for row in _reply_rows(message, model)]
            rows += [*reply, *(each.row for each in unsent)]
        else:
            rows += _prompt_rows(run, unsent, reply, model)
    return rows


def _with_new_id(row: Row) -> Row:
    """With its old ID, a stored error would lead Claude Code back to the old branch."""
    if row.get("type") != "assistant":
        return row
    return row | {"message": object_at(row, "message") | {"id": str(uuid4())}}


def _reply_rows(reply: NewMessage, model: str | None) -> Iterator[Row]:
    """Its ID is new, since Claude Code loads all rows that share one, from any branch."""
    plain = {"type": "message", "role": "assistant", "model": model or "<synthetic>"}
    fresh = {"id": f"msg_{secrets.token_hex(12)}", "usage": _NO_USAGE}
    for block, old in _paired(reply):
        row = old.sources[0].row if old else {}
        if row.get("type") != "assistant":
            row = {"type": "assistant", "message": plain}
        yield row | {"message": row["message"] | fresh | {"content": [block]}}


def _prompt_rows(
    run: Sequence[NewMessage], unsent: list[RowSource], reply: list[Row], model: str | None
) -> list[Row]:
    """The rows keep their stored order, unless Claude Code would then send something else."""
    pairs = [(each.wire["role"], block, old) for each in run for block, old in _paired(each)]
    sources: list[RowSource] = []
    for role, block, old in pairs:
        order = max((each.order for each in sources), default=-1)
        sources += _sources(role, block, old) if old else [_new_source(order, role, block)]
    rows = _joined(sorted([*sources, *unsent], key=lambda source: source.order))
    sent = (each for each in messages_of([*reply, *rows], model) if each.role != "assistant")
    got = [(message.role, _trimmed(block.sent)) for message in sent for block in message.blocks]
    if got == [(role, _trimmed(block)) for role, block, _ in pairs]:
        return rows
    sources = []
    for role, block, old in pairs:
        if old and old.sources[0].row.get("type") == "user":
            sources.append(old.sources[0]._replace(block=_without_joint(block, old)))
        elif old and role == "system":
            sources += _sources(role, block, old)
        else:
            sources.append(_new_source(0, role, block, is_meta=old is not None))
    return _joined([*sources, *unsent])


def _paired(message: NewMessage) -> list[tuple[Json, StoredBlock | None]]:
    """Each block, with the stored one that it was made from."""
    blocks = blocks_in(message.wire["content"])
    left: list[StoredBlock] = [block for origin in message.origins for block in origin.rows.blocks]
    olds: list[StoredBlock | None] = []
    for block in blocks:
        olds.append(old := next((each for each in left if each.sent == block), None))
        if old:
            left.remove(old)
    for index, block in enumerate(blocks):
        if not olds[index] and (
            kin := [b for b in left[::-1] if is_result(b.sent) == is_result(block)]
        ):
            olds[index] = old = max(kin, key=lambda each: _likeness(each.sent, block))
            left.remove(old)
    return list(zip(blocks, olds, strict=True))


def _likeness(old: Json, new: Json) -> tuple[bool, bool, int]:
    is_same_call = all(old.get(name) == new.get(name) for name in ("id", "tool_use_id"))
    starts = [(text_of(each) or "")[:_MOST_CHARACTERS_COMPARED] for each in (old, new)]
    return old.get("type") == new.get("type"), is_same_call, common_prefix(*starts)


def _sources(role: str, block: Json, old: StoredBlock) -> list[RowSource]:
    if block == old.sent and (role == "user" or "renderedRole" in old.sources[0].row):
        return old.sources
    order, row, _ = old.sources[0]
    if row.get("type") == "assistant":
        return [_new_source(order, role, block)]
    if row.get("type") == "attachment" and role != row.get("renderedRole"):
        row = row | {"renderedRole": role}
    return [RowSource(order, row, _without_joint(block, old))]


def _new_source(order: int, role: str, block: Json, is_meta: bool = False) -> RowSource:
    row: Row = {"type": "user", "message": {"role": "user", "content": ""}}
    return RowSource(order, row | {"isMeta": True} if is_meta else row, block)


def _without_joint(block: Json, old: StoredBlock) -> Json:
    """Claude Code adds the line break between two rows' texts again."""
    is_joined = text_of(old.sent) == f"{text_of(old.sources[0].block)}\n"
    text = text_of(block)
    return block | {"text": text.removesuffix("\n")} if is_joined and text else block


def _trimmed(block: Json) -> Json:
    return block if (text := text_of(block)) is None else block | {"text": text.rstrip("\n")}


def _joined(sources: Sequence[RowSource]) -> list[Row]:
    groups = (list(group) for _, group in groupby(sources, lambda source: id(source.row)))
    return [
        _holding(group[0].row, [each.block for each in group if each.block]) for group in groups
    ]


def _holding(row: Row, blocks: list[Json]) -> Row:
    if not blocks:
        return row
    if row["type"] == "attachment":
        stored = [block for each in row["rendered"] for block in blocks_in(each.get("content"))]
        if stored == blocks:
            return row
        return row | {"rendered": [{"content": text_of(each) or [each]} for each in blocks]}
    text = text_of(blocks[0]) if len(blocks) == 1 else None
    if row["type"] == "system":
        return row | {"content": text}
    old = row["message"]["content"]
    if blocks == blocks_in(old):
        return row
    content = text if text is not None and isinstance(old, str) else blocks
    changed = row | {"message": row["message"] | {"content": content}}
    if "toolUseResult" in row and is_result(blocks[0]):
        shown = _shown_result(changed.pop("toolUseResult"), blocks[0])
        changed |= {} if shown is None else {"toolUseResult": shown}
    return changed


def _shown_result(old: object, result: Json) -> object:
    """The screen shows this, and not the result. None where the tool's form is not known."""
    text = "\n".join(filter(None, map(text_of, blocks_in(result.get("content")))))
    if isinstance(old, str):
        return text
    if isinstance(old, dict) and "stdout" in old:
        return {"stdout": text, "stderr": "", "interrupted": old.get("interrupted", False)}
    if isinstance(old, dict) and "content" in (file := object_at(old, "file")):
        return old | {"file": file | {"content": text, "numLines": text.count("\n") + 1}}
    return None
