"""The thinking that a request holds, although the file lacks its text or does not mark it."""

import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress

from ctxls.core.document import AnyDocument
from ctxls.core.errors import CtxlsError
from ctxls.core.format import PlainMessage
from ctxls.core.hidden_text import HiddenText
from ctxls.core.lines import with_lf
from ctxls.dialects.pi_messages import Message, thinking_of
from ctxls.formats.structured.baseline import readable
from ctxls.formats.structured.units import string_at
from ctxls.store.records import Revision
from ctxls.store.transaction import Transaction

_THINKING_TYPE = '"thinking"'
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
        if _THINKING_TYPE in text and (size := thinking_size(json.loads(text)))
    }


def hides_thinking(publication: AnyDocument | None) -> bool:
    document = readable(publication)
    return document is not None and any(_THINKING_TYPE in unit.text for unit in document.units)


def thinking_by_position(published_messages: Iterable[str]) -> HiddenText:
    """Takes the JSON of a structured publication's messages, which it numbers from `m0`."""
    return HiddenText(
        {
            f'"m{number}"': "\n".join(thinking_of(json.loads(text)))
            for number, text in enumerate(published_messages)
            if _THINKING_TYPE in text
        }
    )


def reply_key(call_ids: Iterable[str], texts: Iterable[str]) -> int:
    """How a logged reply is recognised in a publication: by its calls, or else by its words."""
    return hash(tuple(call_ids) or tuple(texts))


def thinking_by_reply(publication: AnyDocument | None, logged: Mapping[int, str]) -> HiddenText:
    document = readable(publication) if logged else None
    units = (unit for unit in document.units if _THINKING_TYPE in unit.text) if document else ()
    found = {}
    for message in (message for unit in units for message in unit.messages()):
        call_ids = (string_at(call, "id") for call in message.calls)
        if thinking := logged.get(reply_key(call_ids, (slot.text for slot in message.slots))):
            found[json.dumps(message.id)] = thinking
    return HiddenText(found)


def thinking_by_first_line(audit: Callable[[], Iterable[PlainMessage]]) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    with suppress(CtxlsError):
        for message in audit():
            for text in (with_lf(text).strip() for text in message.thinking):
                found.setdefault(text.partition("\n")[0].rstrip(), set()).add(text)
    return found
