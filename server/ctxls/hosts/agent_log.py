"""Follows the JSON Lines log that Prime Agent and Pi share, reading only what was added.

Only a summary of each message is kept in memory; the message is read again when it is wanted.
"""

import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from ctxls.core.errors import CtxlsError, MalformedMessageError
from ctxls.core.facts import StoredImage
from ctxls.core.secrets import find_secrets
from ctxls.core.tokens import Calibration
from ctxls.dialects import pi_messages
from ctxls.dialects.pi_messages import Message
from ctxls.formats.text.marks import find_marks
from ctxls.formats.text.renderer import message_size
from ctxls.hosts.images import excess_size
from ctxls.hosts.thinking import reply_key
from ctxls.store import disk

_WITNESS_BYTES = 256
_LONGEST_FIRST_ROW = 1 << 16


class LogError(CtxlsError):
    pass


@dataclass(frozen=True, slots=True)
class LogEntry:
    offset: int
    size: int
    reported_tokens: int
    awaits_reply: bool
    is_failed_reply: bool
    marker_lines: frozenset[str]
    """As `Facts.logged` wants them."""


@dataclass
class Contents:
    header: dict[str, Any] = field(default_factory=dict)
    conversation: list[LogEntry] = field(default_factory=list)
    """The messages on the path to the last row."""
    images_by_bytes: dict[str, StoredImage] = field(default_factory=dict)
    images_by_base64: dict[str, StoredImage] = field(default_factory=dict)
    thinking_with_secrets: dict[int, str] = field(default_factory=dict)
    """By `reply_key`."""
    model: str | None = None
    """That of the latest reply."""
    broken_lines: list[int] = field(default_factory=list)
    calibration: Calibration = field(default_factory=Calibration)
    size: int = 0
    line_count: int = 0
    rows: dict[str, tuple[str | None, LogEntry | None]] = field(default_factory=dict)
    last_row: str | None = None
    has_branched: bool = False

    def extend(self, logged: LogEntry) -> None:
        if logged.reported_tokens:
            self.calibration = self.calibration.observed(self.size, logged.reported_tokens)
        self.size += logged.size
        self.conversation.append(logged)

    def retrace(self) -> None:
        path, visited, row = [], set(), self.last_row
        while row in self.rows and row not in visited:
            visited.add(row)
            row, logged = self.rows[row]
            path.append(logged)
        self.conversation, self.calibration, self.size = [], Calibration(), 0
        self.has_branched = False
        for logged in filter(None, reversed(path)):
            self.extend(logged)


class AgentLog:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.contents = Contents()
        self._offset = 0
        self._witness = b""
        """The bytes at both ends of what was read, which show whether the log was rewritten."""

    def refresh(self) -> Contents:
        try:
            with self._open() as file:
                if self._read_witness(file) != self._witness:
                    self.contents, self._offset = Contents(), 0
                file.seek(self._offset)
                for line in file:
                    row = parse_row(line)
                    if row is None and not line.endswith(b"\n"):
                        break
                    self._take(row, line)
                self._witness = self._read_witness(file)
        except OSError as error:
            raise LogError(f"Cannot read the log {self.path}: {disk.explain(error)}.") from error
        if self.contents.has_branched:
            self.contents.retrace()
        return self.contents

    def messages(self, start: int = 0) -> Iterator[Message]:
        return (self._message_at(logged.offset) for logged in self.contents.conversation[start:])

    def _open(self) -> BinaryIO:
        if not self.path.is_file():
            raise LogError(f"The log {self.path} is missing, or is not a regular file.")
        return self.path.open("rb")

    def _read_witness(self, file: BinaryIO) -> bytes:
        length = min(_WITNESS_BYTES, self._offset)
        file.seek(0)
        head = file.read(length)
        file.seek(self._offset - length)
        return head + file.read(length)

    def _message_at(self, offset: int) -> Message:
        try:
            with self._open() as file:
                file.seek(offset)
                message = _message_of(parse_row(file.readline()) or {})
        except (OSError, MalformedMessageError):
            message = None
        if message is None:
            raise self._rewritten()
        return message

    def _rewritten(self) -> LogError:
        return LogError(f"The log {self.path} was rewritten while it was being read.")

    def _take(self, row: dict[str, Any] | None, line: bytes) -> None:
        contents, offset = self.contents, self._offset
        self._offset += len(line)
        number = contents.line_count + 1
        contents.line_count += line.endswith(b"\n")
        if row is None:
            contents.broken_lines += [number] if line.strip() else []
        elif row.get("type") == "session":
            contents.header = contents.header or row
        else:
            try:
                message = _message_of(row)
                self._link(row, self._summarize(message, offset) if message else None)
            except (MalformedMessageError, RecursionError):
                contents.broken_lines.append(number)
                self._link(row, None)

    def _link(self, row: dict[str, Any], logged: LogEntry | None) -> None:
        contents = self.contents
        row_id, parent = row.get("id"), row.get("parentId", contents.last_row)
        parent = parent if isinstance(parent, str) else None
        contents.has_branched |= parent != contents.last_row
        contents.last_row = row_id if isinstance(row_id, str) else f"@{self._offset}"
        contents.rows[contents.last_row] = (parent, logged)
        if logged:
            contents.extend(logged)

    def _summarize(self, message: Message, offset: int) -> LogEntry:
        origin = pi_messages.describe_origin(len(self.contents.conversation) + 1, message)
        for index, block in enumerate(pi_messages.blocks_of_type(message, "image")):
            load = partial(self._load_image, offset, index)
            data = pi_messages.image_bytes(block)
            image = StoredImage.inspected(pi_messages.image_type(block), data, origin, load)
            self.contents.images_by_bytes.setdefault(pi_messages.image_id(block), image)
            digest = hashlib.sha256(block["data"].encode()).hexdigest()
            self.contents.images_by_base64.setdefault(digest, image)
        if isinstance(model := message.get("model"), str):
            self.contents.model = model
        if find_secrets(thinking := "\n".join(pi_messages.thinking_of(message))):
            call_ids = (call["id"] for call in pi_messages.calls_of(message))
            key = reply_key(call_ids, pi_messages.texts_of(message))
            self.contents.thinking_with_secrets[key] = thinking
        return LogEntry(
            offset,
            message_size(message) + excess_size(message)
            if pi_messages.is_for_model(message)
            else 0,
            pi_messages.reported_tokens(message),
            pi_messages.awaits_reply(message),
            pi_messages.has_error(message),
            _marker_lines(message),
        )

    def _load_image(self, offset: int, index: int) -> bytes:
        images = list(pi_messages.blocks_of_type(self._message_at(offset), "image"))
        if index >= len(images):
            raise self._rewritten()
        return pi_messages.image_bytes(images[index])


def is_log(path: Path) -> bool:
    """Whether the file begins as a log does."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                first_line = file.read(_LONGEST_FIRST_ROW).lstrip().partition(b"\n")[0]
            return (parse_row(first_line) or {}).get("type") in ("session", "message")
    return False


def parse_row(line: bytes) -> dict[str, Any] | None:
    try:
        row = json.loads(line.decode("utf-8-sig"))
    except (ValueError, RecursionError):
        return None
    return row if isinstance(row, dict) else None


def _message_of(row: dict[str, Any]) -> Message | None:
    """None for a row that is not part of the conversation."""
    message = row.get("message")
    if row.get("type") != "message":
        return None
    if isinstance(message, dict) and message.get("role") not in pi_messages.ROLES:
        return None
    # Checking a file that has no log must not pay for loading pydantic.
    from ctxls.dialects.pi_schema import validate_message

    validate_message(message)
    return message


def _marker_lines(message: Message) -> frozenset[str]:
    thoughts = (
        block.get("thinking", "") for block in pi_messages.blocks_of_type(message, "thinking")
    )
    texts = [*pi_messages.texts_of(message), *thoughts]
    lines = {mark.line.strip() for text in texts for mark in find_marks(text)}
    is_empty = not any(text.strip() for text in texts) and all(
        block["type"] in ("text", "thinking") for block in pi_messages.blocks_of(message)
    )
    return frozenset([*lines, *("\\" + line for line in lines), *([""] if is_empty else [])])
