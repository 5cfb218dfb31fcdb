"""Joins a branch's rows into the messages that Claude Code makes of them.

The rules were found by resuming version 2.1.358 on transcripts made for the purpose. Each block
remembers its rows, for writing back.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ctxls.agents.jsonl import Row
from ctxls.agents.members import object_at, text_at
from ctxls.core.parts import WireMessage
from ctxls.dialects.endpoints.endpoint import Json, objects_in

THINKING = ("thinking", "redacted_thinking")
_REMINDER = re.compile(r"<system-reminder>\n(.*)\n</system-reminder>", re.DOTALL)
_VERSION = re.compile(r"claude-(?:[a-z]+-)?(\d)(?:[-.](\d)(?!\d))?")
_FIRST_WITH_SYSTEM_MESSAGES = (4, 8)


class RowSource(NamedTuple):
    order: int
    """Of the row in its branch."""
    row: Row
    block: Json
    """As the row has it. Empty for a row that is not sent."""


@dataclass(eq=False)
class StoredBlock:
    sent: Json
    sources: list[RowSource]
    """Several where reminders were joined, or put inside a result."""


@dataclass(eq=False)
class MergedMessage:
    role: str
    blocks: list[StoredBlock]
    is_string: bool = False
    reply_id: str | None = None
    unsent: list[RowSource] = field(default_factory=list)
    """The rows beside it that add nothing to a request."""

    @property
    def wire(self) -> WireMessage:
        blocks = [block.sent for block in self.blocks]
        return {"role": self.role, "content": blocks[0]["text"] if self.is_string else blocks}


def messages_of(rows: Sequence[Row], model: str | None) -> list[MergedMessage]:
    joiner = _Joiner(rows, _takes_system_messages(model))
    for order, row in _with_attachments_first(rows):
        joiner.add(order, row)
    return joiner.finish()


def blocks_in(content: object) -> list[Json]:
    return [text_block(content)] if isinstance(content, str) else objects_in(content)


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}


def text_of(block: Json) -> str | None:
    return text_at(block, "text") if block.get("type") == "text" else None


def is_result(block: Json) -> bool:
    return block.get("type") == "tool_result"


def _content(row: Row) -> object:
    if row.get("type") == "system":
        return row.get("content") if row.get("subtype") == "local_command" else None
    is_message = row.get("type") in ("user", "assistant")
    is_shown_only = row.get("isApiErrorMessage") or row.get("isVirtual")
    return object_at(row, "message").get("content") if is_message and not is_shown_only else None


def _takes_system_messages(model: str | None) -> bool:
    found = _VERSION.search(model or "")
    return not found or (int(found[1]), int(found[2] or 0)) >= _FIRST_WITH_SYSTEM_MESSAGES


def _with_attachments_first(rows: Sequence[Row]) -> Iterator[tuple[int, Row]]:
    """An attachment is stored after its prompt, and sent ahead of it."""
    prompts: list[tuple[int, Row]] = []
    for order, row in enumerate(rows):
        if row.get("type") == "assistant" or any(map(is_result, objects_in(_content(row)))):
            yield from prompts
            prompts = []
        elif row.get("type") != "attachment":
            prompts.append((order, row))
            continue
        yield order, row
    yield from prompts


class _Joiner:
    def __init__(self, rows: Sequence[Row], takes_system_messages: bool) -> None:
        blocks = (block for row in rows for block in objects_in(_content(row)))
        self._answered = {text_at(block, "tool_use_id") for block in blocks if is_result(block)}
        self._called: set[str | None] = set()
        self._takes_system_messages = takes_system_messages
        self._messages: list[MergedMessage] = []
        self._reply: MergedMessage | None = None
        """The latest, until a prompt follows it."""
        self._reminders: list[list[RowSource]] = []
        self._unsent: list[RowSource] = []

    def add(self, order: int, row: Row) -> None:
        content = _content(row)
        if row.get("type") == "attachment" and objects_in(row.get("rendered")):
            self._add_attachment(order, row)
        elif content is None:
            self._add_unsent(order, row)
        elif row.get("type") == "assistant":
            self._add_reply(_blocks(order, row, content), row)
        elif blocks := [each for each in _blocks(order, row, content) if self._has_call(each)]:
            self._add_prompt(MergedMessage("user", blocks, isinstance(content, str)))
        if self._messages:
            self._messages[-1].unsent += self._unsent
            self._unsent = []

    def finish(self) -> list[MergedMessage]:
        self._end_reply()
        self._place_reminders()
        return [message for message in self._messages if message.blocks]

    def _has_call(self, block: StoredBlock) -> bool:
        return not is_result(block.sent) or text_at(block.sent, "tool_use_id") in self._called

    def _add_unsent(self, order: int, row: Row) -> None:
        if object_at(row, "attachment").get("type") == "thinking_stripped":
            for message in self._messages:
                message.blocks = [b for b in message.blocks if b.sent.get("type") not in THINKING]
        # A copy would hide the old branch's boundary, since only a file's last one counts.
        if row.get("subtype") != "compact_boundary":
            self._unsent.append(RowSource(order, row, {}))

    def _add_reply(self, blocks: list[StoredBlock], row: Row) -> None:
        calls = {text_at(b.sent, "id") for b in blocks if b.sent.get("type") == "tool_use"}
        is_blank = all(not (text_of(b.sent) or "-").strip() for b in blocks)
        if is_blank or (calls and not calls & self._answered):
            return
        self._called |= calls
        reply_id = text_at(object_at(row, "message"), "id")
        if self._reply and reply_id and self._reply.reply_id == reply_id:
            self._reply.blocks += blocks
            return
        self._end_reply()
        self._place_reminders()
        self._reply = MergedMessage("assistant", blocks, reply_id=reply_id)
        self._messages.append(self._reply)

    def _end_reply(self) -> None:
        """One that was cut off while it thought is not sent."""
        reply, self._reply = self._reply, None
        if reply and all(block.sent.get("type") in THINKING for block in reply.blocks):
            self._messages.remove(reply)
            self._unsent += reply.unsent

    def _add_prompt(self, message: MergedMessage) -> None:
        if not any(is_result(block.sent) for block in message.blocks):
            self._end_reply()
        if last := self._last_user_message():
            _start_new_line(last.blocks[-1], message.blocks[0].sent)
            _extend(last, message.blocks)
        else:
            self._messages.append(message)

    def _add_attachment(self, order: int, row: Row) -> None:
        contents = [each.get("content") for each in objects_in(row["rendered"])]
        groups = [_blocks(order, row, content) for content in contents]
        blocks = [block for group in groups for block in group]
        is_text = all(text_of(block.sent) is not None for block in blocks)
        if row.get("renderedRole") == "system" and self._takes_system_messages and is_text:
            self._reminders.append([block.sources[0] for block in blocks])
        elif last := self._last_user_message():
            for block in blocks:
                _attach(last, block)
        else:
            pairs = zip(groups, contents, strict=True)
            self._messages += (MergedMessage("user", g, isinstance(c, str)) for g, c in pairs if g)

    def _place_reminders(self) -> None:
        """They make one system message after a user's, and are user text anywhere else."""
        groups, self._reminders = self._reminders, []
        if not (sources := [source for group in groups for source in group]):
            return
        if self._last_user_message():
            texts = ("\n".join(_untagged(each.block["text"]) for each in group) for group in groups)
            block = StoredBlock(text_block("\n\n".join(texts)), sources)
            self._messages.append(MergedMessage("system", [block], is_string=True))
        else:
            blocks = [StoredBlock(source.block, [source]) for source in sources]
            self._messages.append(MergedMessage("user", blocks, is_string=len(blocks) == 1))

    def _last_user_message(self) -> MergedMessage | None:
        return self._messages[-1] if self._messages and self._messages[-1].role == "user" else None


def _blocks(order: int, row: Row, content: object) -> list[StoredBlock]:
    is_prompt = isinstance(content, str) and row.get("type") == "user"
    blocks = (each for each in blocks_in(content) if is_prompt or text_of(each) != "")
    return [StoredBlock(block, [RowSource(order, row, block)]) for block in blocks]


def _extend(message: MergedMessage, blocks: Sequence[StoredBlock]) -> None:
    message.blocks = sorted([*message.blocks, *blocks], key=lambda each: not is_result(each.sent))
    message.is_string = False


def _start_new_line(block: StoredBlock, following: Json) -> None:
    if text_of(following) is not None and (text := text_of(block.sent)) is not None:
        block.sent = block.sent | {"text": f"{text}\n"}


def _attach(message: MergedMessage, block: StoredBlock) -> None:
    """What follows a result goes inside it."""
    last, text = message.blocks[-1], text_of(block.sent)
    content = last.sent.get("content") or ""
    if not is_result(last.sent) or text is None:
        _extend(message, [block])
        return
    if isinstance(content, str):
        content = "\n\n".join(filter(None, [content.strip(), text.strip()]))
    elif inner := [StoredBlock(each, []) for each in objects_in(content)]:
        _start_new_line(inner[-1], block.sent)
        content = [*(each.sent for each in inner), block.sent]
    last.sent = last.sent | {"content": content}
    last.sources += block.sources


def _untagged(text: str) -> str:
    return found[1] if (found := _REMINDER.fullmatch(text)) else text
