"""What a listing shows of a stored conversation. The index keeps it, to spare the ledger."""

from pathlib import Path
from typing import NamedTuple

from ctxls.hosts.session_files import LEDGER_NAME
from ctxls.store.conversations import stamp_of


class Overview(NamedTuple):
    stamp: str
    """The overview is valid as long as `overview_stamp` returns this."""
    modified: float
    prompt: str
    model: str | None
    tokens: int
    limit: int | None
    state: str
    refusal: str | None


def overview_stamp(live_file: Path | str) -> str:
    ledger = str(live_file).removesuffix("context.txt") + LEDGER_NAME
    return f"{stamp_of(live_file)} {stamp_of(ledger)}"
