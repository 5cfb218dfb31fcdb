"""The messages that a write-back, or its undoing, is to put into the agent's store."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ctxls.agents.saved import NewMessage, StoredMessage, Transcript, WriteBackRefusedError
from ctxls.conversation.arrival import read_messages
from ctxls.conversation.contents import Content, spoken
from ctxls.conversation.measures import digest_of
from ctxls.conversation.outbound_request import binding_key, is_bound, with_valid_thinking
from ctxls.conversation.state import Conversation
from ctxls.core.parts import Segment
from ctxls.dialects.dialect import Dialect


def edited_messages(conversation: Conversation, transcript: Transcript) -> list[NewMessage]:
    """`conversation` is what the engine prepared from the transcript."""
    stored, history, outbound = transcript.messages, conversation.history, conversation.outbound
    messages = []
    for message, sent in zip(outbound.messages, outbound.sent, strict=True):
        originals = filter(None, (history.original(each.item.id) for each in sent))
        places = dict.fromkeys(each.message for each in originals)
        origins = [stored[place] for place in places if place is not None]
        wire = stored[message].wire if isinstance(message, int) else message.wire
        messages.append(NewMessage(wire, origins))
    return _without_stale_thinking(messages, stored, conversation)


def unedited_count(conversation: Conversation) -> int:
    """How many messages precede the first thinking that answered an edited request."""
    history = conversation.history
    bound = (item.message for item in history.items if binding_key(item) in conversation.bindings)
    return next((each for each in bound if each is not None), len(history.messages))


def fingerprint(segments: Sequence[Segment], count: int, key: bytes) -> str:
    """Of the first parts. The last is left out, since an agent may put a reminder inside it."""
    return digest_of([each.digest(key).hex() for each in spoken(segments)[: count - 1]], key).hex()


def restored_messages(
    conversation: Conversation, original: Transcript, current: Transcript, count: int, unedited: int
) -> list[NewMessage]:
    """The original, and what came after the `count` spoken parts that were written for it."""
    dialect, before = conversation.dialect, list(original.messages)
    since = list(_after(current.messages, count, dialect))
    # The reminders at the end have joined those of the next prompt.
    if since and dialect.decode(since[0].wire)[0].role != "assistant":
        while before and all(each.role == "system" for each in dialect.decode(before[-1].wire)):
            before.pop()
    messages = [*(NewMessage(each.wire, [each]) for each in before), *since]
    # Nothing undoes a redaction.
    redacted = read_messages(conversation, [each.wire for each in messages])
    messages = [
        message._replace(wire=read.wire) for message, read in zip(messages, redacted, strict=True)
    ]
    return _without_stale_thinking(
        messages, original.messages, conversation, min(len(before), unedited)
    )


def _after(stored: Sequence[StoredMessage], count: int, dialect: Dialect) -> Iterator[NewMessage]:
    has_begun = False
    for message in stored:
        kept = []
        for segment in (segments := dialect.decode(message.wire)):
            parts, is_cut = list(segment.parts), count > 0
            while parts and count:
                count -= len(spoken([replace(segment, parts=(parts.pop(0),))]))
            if parts and not (is_cut and segment.role == "tool"):
                kept.append(replace(segment, parts=tuple(parts)) if is_cut else segment)
        if has_begun or (kept and kept[0].role != "system"):
            is_whole = has_begun or kept == segments
            yield NewMessage(message.wire if is_whole else dialect.encode(kept), [message])
            has_begun = True


def _without_stale_thinking(
    messages: list[NewMessage],
    stored: Sequence[StoredMessage],
    conversation: Conversation,
    most_kept: int | None = None,
) -> list[NewMessage]:
    """Even what was produced after an edit goes, since the agent may join the rows differently."""
    if not messages:
        raise WriteBackRefusedError("The conversation would be empty. Leave at least a note in it.")
    if not conversation.provider.binds_thinking:
        return messages
    kept = 0
    for message, old in zip(messages[:most_kept], stored, strict=False):
        kept += any(origin is old for origin in message.origins)
        if not (message.is_unchanged and message.origins[0] is old):
            break
    result, dialect = messages[:kept], conversation.dialect
    for message in messages[kept:]:
        segments = dialect.decode(message.wire)
        if not any(is_bound(part) for segment in segments for part in segment.parts):
            result.append(message)
        elif rest := [s for each in segments if (s := with_valid_thinking(each, None)).parts]:
            result.append(message._replace(wire=dialect.encode(rest)))
    return result


def first_difference(meant: Sequence[Content], got: Sequence[Content]) -> Content | None:
    """The first part that the result lacks or has changed, or else the first extra one."""
    for wanted, found in zip(meant, got, strict=False):
        if wanted != found and wanted.digest(b"") != found.digest(b""):
            return wanted
    return next(iter([*meant[len(got) :], *got[len(meant) :]]), None)
