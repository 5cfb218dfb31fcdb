"""Notes in the index what a conversation has had, to know its later requests and forks by."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

from ctxls.dialects.endpoints.endpoint import Prompt
from ctxls.registry import evidence, relay_log
from ctxls.registry.entry import IndexEntry
from ctxls.registry.evidence import End, Kind
from ctxls.registry.index import Index
from ctxls.registry.marks import Mark, MarkedHistory

_MOST_ENDS_LEFT = 50


def setup_digest(prompt: Prompt) -> str:
    text = f"{prompt.model} {prompt.instructions}".encode(errors="surrogatepass")
    return hashlib.sha256(text).hexdigest()[:16]


def note_turn(index: Index, entry: IndexEntry, marks: Sequence[Mark], known: int) -> None:
    """Records a request. Its first `known` marks are those of the request before it."""
    old, keys = entry.end, []
    if marks:
        end = evidence.end_of(marks, old.step + 1 if old else 0)
        entry = replace(entry, first_mark=marks[0].digest.hex(), end=end)
    if old and marks:
        if evidence.extends(marks, old):
            known = old.length
            # The reply as the agent sends it may differ from the one that was relayed.
            keys += evidence.relayed_keys(marks[known : known + old.is_answered])
        if not entry.is_named:
            entry = replace(entry, left=(*entry.left, *_left_behind(old, marks))[-_MOST_ENDS_LEFT:])
            keys += evidence.content_keys(marks, max(known, _after_last_reply(marks, old)))
    index.put(entry, keys, evidence.random_id_keys(marks[known:]))


def note_reply(
    index: Index, folder: str, request: MarkedHistory, answered: MarkedHistory, name: str | None
) -> None:
    """`answered` is the request with its reply, and `name` the provider's ID for that reply."""
    entry, start = index.get(folder), len(request.marks)
    if entry is None or entry.end is None or not start:
        return
    reply = answered.marks[start:]
    keys = evidence.relayed_keys(reply)
    relay_log.add(entry.stored, keys)
    if not entry.is_named:
        keys += evidence.content_keys(answered.marks, start)
        keys += [evidence.key_of(Kind.RESPONSE, name)] if name else []
    if start == entry.end.length and evidence.extends(request.marks, entry.end):
        entry = replace(entry, end=evidence.end_of(request.marks, entry.end.step, answered.marks))
    index.put(entry, keys, evidence.random_id_keys(reply))


def goes_on_from(marks: Sequence[Mark], end: End) -> bool:
    """Whether a request continues that end, even after a compaction, a slide or a new clock."""
    clues = evidence.continuation_clues(marks)
    held = (clues[key].kind for key in end.keys if key in clues)
    return evidence.extends(marks, end) or any(kind is not Kind.LAST_MESSAGE for kind in held)


def resumed_end(marks: Sequence[Mark], entry: IndexEntry) -> End | None:
    """The history that a conversation had left, if the request goes on from that one."""
    left = (end for end in reversed(entry.left) if goes_on_from(marks, end))
    if entry.end is None or (resumed := next(left, None)) is None:
        return None
    takes_earlier_reply = resumed.chain is None and resumed.reply != entry.end.reply
    # A fork that repeats the source's prompt ends in a start of the source's own history.
    is_further = entry.end.length < resumed.length < len(marks) and evidence.extends(marks, resumed)
    is_resumed = takes_earlier_reply or is_further or not goes_on_from(marks, entry.end)
    return resumed if is_resumed else None


def _left_behind(old: End, marks: Sequence[Mark]) -> list[End]:
    if old.reply and len(marks) == old.length and evidence.extends(marks, old):
        return [old._replace(chain=None, keys=(old.reply,))]
    return [] if goes_on_from(marks, old) else [old]


def _after_last_reply(marks: Sequence[Mark], old: End) -> int:
    """Where the new messages start. Earlier ones may be a template that others share."""
    if evidence.extends(marks, old):
        return old.length
    replies = [at for at, mark in enumerate(marks) if mark.is_reply]
    return replies[-1] + 1 if replies else len(marks) - 1
