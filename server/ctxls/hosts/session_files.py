"""The files of an engine session, and what its ledger says of the live file."""

import json
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Self

import msgspec

from ctxls.core.document import AnyDocument
from ctxls.core.facts import Facts
from ctxls.core.format import FormatName, PlainMessage
from ctxls.core.tokens import Budget, Calibration, Limit
from ctxls.dialects.pi_messages import plain_message
from ctxls.formats.structured import render
from ctxls.hosts.generations import unit_counts
from ctxls.hosts.images import SessionImages, images_by_message
from ctxls.hosts.thinking import thinking_sizes
from ctxls.store.conversations import conversations_folder
from ctxls.store.ledger import Ledger
from ctxls.store.records import Revision
from ctxls.store.redactions import RedactionsFile
from ctxls.store.transaction import Transaction

LEDGER_NAME = "ctxls-ledger.sqlite3"
LIVE_FILE_NAMES: dict[FormatName, str] = {"text": "context.txt", "structured": "CONTEXT.json"}


@dataclass(frozen=True)
class SessionFiles:
    folder: Path

    @classmethod
    def of_session(cls, directory: Path) -> Self:
        return cls(directory.expanduser().resolve() / "clm")

    @property
    def ledger(self) -> Path:
        return self.folder / LEDGER_NAME

    @property
    def lock(self) -> Path:
        return self.folder / ".ctxls.lock"

    @cached_property
    def redactions(self) -> RedactionsFile:
        """A gateway's conversations share theirs, since one may quote or continue another."""
        is_shared = self.folder.parent.parent == conversations_folder()
        return RedactionsFile(self.folder.parent.parent if is_shared else self.folder)

    def live(self, document: FormatName) -> Path:
        return self.folder / LIVE_FILE_NAMES[document]

    def unpublished(self, revision: int) -> Path:
        """Holds a revision's text until it is renamed to the live file.

        It is written before the revision is committed. So while it exists, the live file does
        not descend from that revision.
        """
        return self.folder / f".next-{revision}"

    def has_unpublished(self) -> bool:
        return any(self.folder.glob(".next-*"))

    def set_aside(self, document: FormatName, revision: int) -> Path:
        """Keeps what stood in a revision's way, if the ledger could take no copy of it."""
        return self.folder / f"{LIVE_FILE_NAMES[document]}.before-{revision}"

    def holds_session(self) -> bool:
        """A live file without its ledger counts: that is damage, and not a free place."""
        return any(path.exists() for path in (self.ledger, *map(self.live, LIVE_FILE_NAMES)))


def session_budget(transaction: Transaction) -> Budget:
    limit = transaction.state.limit
    return Budget(
        window=transaction.state.window,
        calibration=_stored_calibration(transaction),
        fixed_size=transaction.state.fixed_size,
        headroom=transaction.state.headroom,
        known_limit=Limit(*limit) if limit else None,
        is_all_counted=transaction.state.is_all_counted,
    )


def _stored_calibration(transaction: Transaction) -> Calibration:
    return msgspec.convert(transaction.setting("calibration", {}), Calibration)


def store_calibration(transaction: Transaction, calibration: Calibration) -> None:
    transaction.set(calibration=asdict(calibration))


def session_facts(
    ledger: Ledger,
    transaction: Transaction,
    revision: Revision | None,
    accepted: AnyDocument | None,
) -> Facts:
    """`accepted` is the text of `revision`, the one that the live file descends from."""
    is_structured = transaction.state.document == "structured"
    last = revision.number if revision and is_structured else 0
    publications = (each for each in transaction.revisions() if each.number <= last)
    images = SessionImages(ledger, transaction)
    published = transaction.messages(revision) if revision and is_structured and images else ()
    return Facts(
        accepted=accepted,
        message_images=images_by_message(published, images),
        unit_counts=unit_counts(publications) if last else {},
        images=images,
        images_are_complete=True,
        budget=session_budget(transaction),
        thinking_sizes=thinking_sizes(transaction, revision) if revision and is_structured else {},
        load_messages=partial(native_messages, ledger, revision) if revision else None,
        unshown_calls=transaction.state.unshown_calls,
    )


def native_messages(ledger: Ledger, revision: Revision) -> list[PlainMessage]:
    with ledger.reading() as transaction:
        stored = list(map(json.loads, transaction.messages(revision)))
        is_structured = transaction.state.document == "structured"
    if is_structured:
        return [plain_message(each)._replace(texts=render.plain(each).texts) for each in stored]
    return list(map(plain_message, stored))
