"""Holds a request to its budget, and learns from the usage that replies report."""

import shlex
from collections.abc import Callable, Iterable
from dataclasses import asdict
from heapq import nlargest
from pathlib import Path

from ctxls.core import messages
from ctxls.core.document import AnyDocument
from ctxls.core.inert import excerpt
from ctxls.core.messages import Message
from ctxls.core.tokens import Budget, Calibration
from ctxls.engine.activity import Logged
from ctxls.hosts.session_files import session_budget
from ctxls.store.transaction import Transaction

_NAMED_ENTRIES = 3


def note_request(ledger: Transaction, size: int) -> None:
    """An edit may come between a request and its reply, so the request's size is kept."""
    ledger.set(last_request={"size": size, "audited": ledger.audit_length()})


def project(
    ledger: Transaction, size: int, new: Iterable[Logged], size_of: Callable[[Message], int]
) -> tuple[Calibration, int]:
    """The calibration and the size once the new messages have joined a context of `size`."""
    budget, request = session_budget(ledger), ledger.setting("last_request", {})
    calibration = budget.calibration
    for position, _, message in new:
        if tokens := messages.reported_tokens(message):
            is_answer = request.get("audited") == position
            sent = request["size"] if is_answer else size + budget.fixed_size
            calibration = calibration.observed(sent, tokens)
        size += size_of(message) if messages.is_for_model(message) else 0
    return calibration, size


def calibrate(
    ledger: Transaction, size: int, new: Iterable[Logged], size_of: Callable[[Message], int]
) -> None:
    ledger.set(calibration=asdict(project(ledger, size, new, size_of)[0]))


def describe_excess(path: Path, document: AnyDocument, budget: Budget) -> str:
    """Names places and sizes but quotes no text, since an exception may end up in a log."""
    blocks = document.blocks
    largest = nlargest(_NAMED_ENTRIES, range(len(blocks)), key=lambda index: blocks[index].size)
    named = [
        f"{entry.label} ({excerpt(entry.role, 24)}, "
        f"line {document.line_at(document.starts[index] + entry.head.start) + 1}, "
        f"about {budget.tokens_of(blocks[index].size):,})"
        for index in largest
        if (entry := blocks[index].entry)
    ]
    parts = [
        f"The request is about {budget.request_tokens(document.size):,} tokens, which is over "
        f"the budget of {budget.limit:,}."
    ]
    if fixed := budget.request_tokens(0):
        parts.append(f"Instructions and tools take about {fixed:,}.")
    if named:
        parts.append(f"The largest parts of the context are {', '.join(named)}.")
    parts.append(f"Shorten the live file, or run `ctxls trim {shlex.quote(str(path))}`.")
    return " ".join(parts)
