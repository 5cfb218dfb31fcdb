"""Brings an older ledger to the current version, in the first transaction that writes to it.

It can be read before that. The new number keeps an older release from misreading what we write.

Version 2 added the tables of a session with a dialect. Version 3 has the same tables. Its edits
hold their original text instead of a hash (`edit_rows` reads both), it has more kinds of revision,
and its calibration is one setting instead of three.
"""

from ctxls.store import schema
from ctxls.store.transaction import Transaction


def upgrade(transaction: Transaction, version: int) -> None:
    connection = transaction.connection
    if version < 2:
        # `executescript` would commit.
        for statement in schema.CONVERSATION_TABLES.split(";"):
            connection.execute(statement)
    if version < 3:
        _join_calibration(transaction)
    connection.execute(f"PRAGMA user_version = {schema.VERSION}")


def _join_calibration(transaction: Transaction) -> None:
    if calibration := transaction.setting("calibration"):
        calibration["previous"] = transaction.setting("previous_calibration")
        calibration["is_doubting"] = transaction.setting("is_doubting_usage", False)
        transaction.set(calibration=calibration)
        transaction.connection.execute(
            "DELETE FROM settings WHERE name IN ('previous_calibration', 'is_doubting_usage')"
        )
