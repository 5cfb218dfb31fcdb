"""Holds a request to its budget, and learns from the usage that replies report."""

import json
from collections.abc import Callable, Iterable, Mapping
from heapq import nlargest
from pathlib import Path
from typing import Any

from ctxls.analysis.snapshot import DocumentSnapshot
from ctxls.core.inert import excerpt
from ctxls.core.shell import command_line
from ctxls.core.tokens import Budget, Calibration, Limit
from ctxls.dialects import pi_messages
from ctxls.dialects.pi_messages import Message
from ctxls.engine.activity import AuditEntry
from ctxls.hosts.session_files import session_budget, store_calibration
from ctxls.store.transaction import Transaction

_NAMED_ENTRIES = 3


def fixed_size(instructions: str | None, tools: Iterable[Mapping[str, Any]] | None) -> int | None:
    if instructions is None and tools is None:
        return None
    schemas = (json.dumps(dict(tool), ensure_ascii=False, default=str) for tool in tools or ())
    return len(instructions or "") + sum(map(len, schemas))


def note_request(transaction: Transaction, size: int) -> None:
    """An edit may come between a request and its reply, so the request's size is kept."""
    transaction.state.last_request = {"size": size, "audited": transaction.audit_length()}


def project(
    transaction: Transaction,
    size: int,
    new: Iterable[AuditEntry],
    size_of: Callable[[Message], int],
) -> tuple[Calibration, int]:
    """The calibration and the size once the new messages have joined a context of `size`."""
    budget, request = session_budget(transaction), transaction.state.last_request or {}
    calibration, compacted_at = budget.calibration, 0.0
    for position, _, message in new:
        if pi_messages.is_compaction(message):
            compacted_at = pi_messages.timestamp_of(message)
        tokens = pi_messages.reported_tokens(message)
        # A reply that a compaction kept reports the size of a context that is gone.
        is_stale = 0 < pi_messages.timestamp_of(message) < compacted_at
        if _can_be_one_request(budget, tokens) and not is_stale:
            if request.get("audited") == position:
                calibration = calibration.measured(request["size"], tokens)
            else:
                calibration = calibration.observed(size + budget.fixed_size, tokens)
        size += size_of(message) if pi_messages.is_for_model(message) else 0
    return calibration, size


def _can_be_one_request(budget: Budget, tokens: int) -> bool:
    """A figure above the window is a sum over several runs of the model."""
    return tokens > 0 and (budget.window is None or tokens <= budget.window)


def calibrate(
    transaction: Transaction,
    size: int,
    new: Iterable[AuditEntry],
    size_of: Callable[[Message], int],
) -> None:
    store_calibration(transaction, project(transaction, size, new, size_of)[0])


def learn(transaction: Transaction, size: int, tokens: int) -> None:
    """Notes that a request of exactly this size, with instructions and tools, took `tokens`."""
    budget = session_budget(transaction)
    if _can_be_one_request(budget, tokens):
        store_calibration(transaction, budget.calibration.measured(size, tokens))


def learn_overflow(
    transaction: Transaction, size: int, tokens: int | None, most_tokens: int | None
) -> None:
    """Takes the figures that a refusal of a request of this size names."""
    budget = session_budget(transaction)
    if tokens:
        store_calibration(transaction, budget.calibration.told(size, tokens))
    if most_tokens:
        named = Limit.within(most_tokens, "the provider's refusal")
        set_limit(transaction, named.or_sooner(budget.known_limit))


def set_limit(transaction: Transaction, limit: Limit) -> None:
    transaction.state.window, transaction.state.limit = limit.window, list(limit)


def describe_excess(path: Path, snapshot: DocumentSnapshot) -> str:
    """Names places and sizes but quotes no text, since an exception may end up in a log."""
    document, budget = snapshot.document, snapshot.facts.budget
    blocks = document.blocks
    largest = nlargest(_NAMED_ENTRIES, range(len(blocks)), key=snapshot.sizes.__getitem__)
    named = [
        f"{entry.label} ({excerpt(entry.role, 24)}, "
        f"line {document.line_at(document.starts[index] + entry.head.start) + 1}, "
        f"about {snapshot.tokens_of(index):,})"
        for index in largest
        if (entry := blocks[index].entry)
    ]
    parts = [
        f"The request is about {snapshot.tokens:,} tokens, which is over "
        f"the budget of {budget.limit:,}."
    ]
    if fixed := budget.tokens_of(budget.fixed_size):
        parts.append(f"Instructions and tools take about {fixed:,}.")
    if overhead := budget.calibration.overhead:
        parts.append(f"About {overhead:,} are inferred from the usage that replies reported.")
    if named:
        parts.append(f"The largest parts of the context are {', '.join(named)}.")
    parts.append(f"Shorten the live file, or run `{command_line(['ctxls', 'trim', path])}`.")
    return " ".join(parts)
