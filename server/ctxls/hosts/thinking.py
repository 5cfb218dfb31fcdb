"""The thinking behind a structured publication, which is sent although the file lacks its text."""

import json
from collections.abc import Iterable

from ctxls.core.messages import Message, thinking_of
from ctxls.store.records import Revision
from ctxls.store.transaction import Transaction

_SETTING = "thinking_sizes"


def thinking_size(message: Message) -> int:
    return sum(map(len, thinking_of(message)))


def record_thinking(transaction: Transaction, revision: int, messages: Iterable[str]) -> int:
    """Saves an editor from loading every message to learn the sizes. Returns their sum."""
    sizes = _measure(messages)
    transaction.set(**{_SETTING: {"revision": revision, "sizes": sizes}})
    return sum(sizes.values())


def thinking_sizes(transaction: Transaction, revision: Revision) -> dict[str, int]:
    """By the ID that the message has in this revision."""
    recorded = transaction.setting(_SETTING, {})
    if recorded.get("revision") == revision.number:
        return dict(recorded["sizes"])
    return _measure(transaction.messages(revision))


def _measure(messages: Iterable[str]) -> dict[str, int]:
    return {
        f"m{number}": size
        for number, text in enumerate(messages)
        if '"thinking"' in text and (size := thinking_size(json.loads(text)))
    }
