"""Messages as text for a person to read, each under the name of its turn."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, repeat
from typing import NamedTuple

from ctxls.analysis.call_text import CHANGE_CONTEXT, call_lines
from ctxls.analysis.cuts import short_label
from ctxls.analysis.recovery import find_in_log
from ctxls.analysis.snapshot import DocumentSnapshot
from ctxls.analysis.subjects import answered_call
from ctxls.core.calls import CallReading, read_call
from ctxls.core.document import AnyDocument
from ctxls.core.format import PlainMessage
from ctxls.core.inert import excerpt, visible
from ctxls.core.lines import with_lf
from ctxls.core.reminders import own_words
from ctxls.formats.structured.units import NOTE_ROLE

_INDENT = "    "
_LONGEST_OUTCOME = 160


class NamedMessage(NamedTuple):
    message: PlainMessage
    label: str = ""
    """Inert, such as `turn 7` or `turns 3-4`. Empty for a message that the file does not show."""
    block: int | None = None


class ReadableText(NamedTuple):
    text: str
    headings: dict[int, NamedMessage]
    """By their line in `text`."""


def read_messages(
    snapshot: DocumentSnapshot, hosts_own: Sequence[PlainMessage] | None = None
) -> list[NamedMessage]:
    """`hosts_own` are the messages that the host sends for this document, if it left them so."""
    format, document, facts = snapshot.format, snapshot.document, snapshot.facts
    if hosts_own is None or format.keeps_parts:
        messages, origins = format.read(document, facts), format.origins(document, facts)
    else:
        messages, origins = list(hosts_own), _likely_origins(snapshot, hosts_own)
    return [
        NamedMessage(message, _label(document, blocks), blocks[0] if blocks else None)
        for message, blocks in zip(messages, chain(origins, repeat(())), strict=False)
    ]


def _likely_origins(
    snapshot: DocumentSnapshot, messages: Sequence[PlainMessage]
) -> list[Sequence[int]]:
    """A host writes a turn for each message, unless it joins some or leaves some out."""
    blocks = [index for index, _ in snapshot.document.entries()]
    if len(blocks) == len(messages):
        return [[index] for index in blocks]
    shown = [[*each.texts, *each.images] for each in map(snapshot.message_at, blocks)]
    return [[] if at is None else [blocks[at]] for at in find_in_log(messages, shown)]


def _label(document: AnyDocument, blocks: Sequence[int]) -> str:
    entries = [entry for index in blocks if (entry := document.blocks[index].entry)]
    if len(entries) > 1:
        return excerpt(f"turns {short_label(entries[0])}-{short_label(entries[-1])}", 40)
    return excerpt(entries[0].label, 40) if entries else ""


def transcript(messages: Iterable[NamedMessage], *, context: int | None = None) -> ReadableText:
    """Bodies are indented, so that no text can pass for the start of a message."""
    sections, headings, line = [], {}, 0
    for each in messages:
        body = visible(with_lf("\n".join(_body(each.message, context)))).split("\n")
        indented = "\n".join(_INDENT + text if text else "" for text in body)
        role = "note" if each.message.role == NOTE_ROLE else excerpt(each.message.role)
        sections.append(f"── {' · '.join(filter(None, [each.label, role]))} ──\n{indented}\n")
        headings[line] = each
        line += len(body) + 2
    return ReadableText("\n".join(sections), headings)


def _body(message: PlainMessage, context: int | None) -> Iterator[str]:
    yield from (f"[thinking] {thought}".rstrip() for thought in message.thinking)
    yield from message.texts
    yield from (f"[image {image}]" for image in message.images)
    yield from (f"[attachment] {attachment}" for attachment in message.attachments)
    for call in message.calls:
        yield from call_lines(_read(call), context=context)


def _read(call: str) -> CallReading:
    """A call in a shape that the host does not know is JSON alone, with no name before it."""
    tool, _, arguments = ("", "", call) if call.startswith("{") else call.partition(" ")
    return read_call(tool, arguments)


def changes_transcript(document: AnyDocument, messages: Iterable[NamedMessage]) -> ReadableText:
    """Only the prompts, the calls that write files, and the start of what those returned."""
    kept = []
    for each in messages:
        if each.block is None or (entry := document.blocks[each.block].entry) is None:
            continue
        role, texts = each.message.role, each.message.texts
        # A unit holds its calls and their results together.
        answered = answered_call(lambda at: document.blocks[at].entry, each.block)
        has_changes = any(call.changed_files for call in ([answered] if answered else entry.calls))
        if entry.is_prompt:
            message = PlainMessage(role, tuple(filter(None, map(own_words, texts))))
        elif calls := tuple(call for call in each.message.calls if _read(call).changed_files):
            message = PlainMessage(role, (), calls=calls)
        elif has_changes and role != "assistant":
            message = PlainMessage(role, tuple(excerpt(t, _LONGEST_OUTCOME) for t in texts[:1]))
        else:
            continue
        kept.append(each._replace(message=message))
    return transcript(kept, context=CHANGE_CONTEXT)


def within(messages: Iterable[NamedMessage], blocks: range) -> list[NamedMessage]:
    return [each for each in messages if each.block is not None and each.block in blocks]
