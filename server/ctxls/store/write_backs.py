"""A conversation's write-backs, oldest first, and the edits that each has taken over."""

from collections.abc import Sequence
from dataclasses import replace

from ctxls.conversation.edits import Edits
from ctxls.conversation.write_backs import Fate, WriteBack
from ctxls.store.edit_rows import EditReader, edit_as_json
from ctxls.store.transaction import Transaction

_MOST_KEPT = 10


def write_backs_in(transaction: Transaction) -> list[WriteBack]:
    rows = transaction.state.write_backs
    return [replace(WriteBack(**row), fate=Fate(row["fate"])) for row in rows]


def store_write_backs(transaction: Transaction, write_backs: Sequence[WriteBack]) -> None:
    kept, state = write_backs[-_MOST_KEPT:], transaction.state
    state.write_backs = [vars(each) for each in kept]
    numbers = {str(each.number) for each in kept}
    if state.written_edits.keys() - numbers:
        state.written_edits = {n: edits for n, edits in state.written_edits.items() if n in numbers}


def written_edits(transaction: Transaction, number: int) -> Edits:
    rows = transaction.state.written_edits.get(str(number), {})
    reader = EditReader(transaction)
    return {int(item): reader.read(text) for item, text in rows.items()}


def store_written_edits(transaction: Transaction, number: int, edits: Edits) -> None:
    rows = {str(item): edit_as_json(edit) for item, edit in edits.items()}
    transaction.state.written_edits = transaction.state.written_edits | {str(number): rows}
