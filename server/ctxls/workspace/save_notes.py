"""What a guarded save knew of its turns, which their text would not tell later.

The notes are stored among the ledger's settings. They only add evidence: one that is missing or
damaged is passed over.
"""

import secrets
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from ctxls.core.document import AnyDocument
from ctxls.store.history_caps import MAX_DRAFTS
from ctxls.store.transaction import Transaction

Source = tuple[str, int]
"""The key of a recorded version, and a position in it."""
Sources = list[Source | None]
"""For each item of a version, the same item in an earlier one. None for a new item."""

Run = tuple[str | None, int, int]
"""A key, a first position and a length. The sources of a version are stored as runs."""


class SaveNote(NamedTuple):
    draft: int
    runs: list[Run]
    is_restore: bool


class SubmittedText(NamedTuple):
    """An editor's text that was merged, and so never stood in the file. It is the next base."""

    pin: str
    revision: int
    after: str
    """The key of the version that the file had after the save."""
    runs: list[Run]


def save_notes(transaction: Transaction) -> list[SaveNote]:
    with suppress(TypeError, ValueError):
        return [
            SaveNote(int(draft), _checked(runs), bool(is_restore))
            for draft, runs, is_restore in transaction.setting("save_notes", [])
        ]
    return []


def submitted_drafts(transaction: Transaction) -> list[SubmittedText]:
    with suppress(TypeError, ValueError):
        return [
            SubmittedText(str(pin), int(revision), str(after), _checked(runs))
            for pin, revision, after, runs in transaction.setting("submitted_drafts", [])
        ]
    return []


def note_save(transaction: Transaction, draft: int, runs: list[Run], is_restore: bool) -> None:
    notes = [*save_notes(transaction), SaveNote(draft, runs, is_restore)]
    transaction.set(save_notes=notes[-MAX_DRAFTS:])


def note_submitted(
    transaction: Transaction, document: AnyDocument, after: str, runs: list[Run]
) -> None:
    latest, pin = transaction.latest(), f"submitted {secrets.token_hex(8)}"
    transaction.pin(pin, transaction.store(document))
    new = SubmittedText(pin, latest.number if latest else 0, after, runs)
    notes = [*submitted_drafts(transaction), new]
    for old in notes[:-MAX_DRAFTS]:
        transaction.unpin(old.pin)
    transaction.set(submitted_drafts=notes[-MAX_DRAFTS:])


def sources_in(runs: Iterable[Run]) -> Iterator[Source | None]:
    for key, start, length in runs:
        yield from (None if key is None else (key, at) for at in range(start, start + length))


def runs_of(sources: Sources) -> list[Run]:
    runs: list[Run] = []
    for source in sources:
        key, at = source or (None, 0)
        if runs and runs[-1][0] == key and (key is None or runs[-1][1] + runs[-1][2] == at):
            runs[-1] = (key, runs[-1][1], runs[-1][2] + 1)
        else:
            runs.append((key, at, 1))
    return runs


def _checked(runs: Iterable[Run]) -> list[Run]:
    return [(key and str(key), int(start), int(length)) for key, start, length in runs]
