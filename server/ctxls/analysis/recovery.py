"""Finds what earlier versions of a conversation had and this one lacks, and puts it back."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ctxls.analysis.snapshot import Snapshot
from ctxls.core.format import PlainMessage
from ctxls.core.lines import with_lf
from ctxls.core.spans import Edit


class Source(NamedTuple):
    name: str
    messages: Sequence[PlainMessage]


class Deleted(NamedTuple):
    id: str
    message: PlainMessage
    source: str
    after: int | None
    """The block that holds the nearest earlier message which is still there."""


def messages_of(snapshot: Snapshot) -> list[PlainMessage]:
    return [snapshot.message_at(index) for index, _ in snapshot.document.entries()]


def find_deleted(snapshot: Snapshot, sources: Iterable[Source]) -> list[Deleted]:
    """Newest first within each source. A turn that was reworded counts as deleted."""
    places: dict[str, list[int]] = {}
    for index, _ in snapshot.document.entries():
        for key in _keys(snapshot.message_at(index)):
            places.setdefault(key, []).append(index)
    found: dict[str, Deleted] = {}
    for source in sources:
        after, missing = None, []
        for message in source.messages:
            keys = _keys(message)
            if not all(key in places for key in keys):
                name = hashlib.sha256(json.dumps(keys).encode()).hexdigest()[:16]
                missing.append(Deleted(name, message, source.name, after))
            elif keys and len(places[keys[0]]) == 1:
                after = places[keys[0]][0]
        for deleted in reversed(missing):
            found.setdefault(deleted.id, deleted)
    return list(found.values())


def _keys(message: PlainMessage) -> list[str]:
    texts = (with_lf(text).strip() for text in message.texts)
    return [*filter(None, texts), *message.images]


def bring_back(snapshot: Snapshot, deleted: Deleted) -> list[Edit]:
    after = -1 if deleted.after is None else deleted.after
    before = next((index for index, _ in snapshot.document.entries() if index > after), None)
    known = tuple(image for image in deleted.message.images if image in snapshot.facts.images)
    message = deleted.message._replace(images=known)
    return snapshot.format.insert(snapshot.document, before, message)
