"""Turns the accepted state into a request, or into a view of one."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from ctxls.analysis.snapshot import Snapshot
from ctxls.core import messages
from ctxls.core.inert import visible
from ctxls.engine import budgeting, prompts
from ctxls.engine.context import AnyContext
from ctxls.engine.errors import OverBudgetError
from ctxls.engine.results import Request
from ctxls.formats.text.rendering import render_message
from ctxls.hosts.session_files import session_budget, session_facts
from ctxls.store.transaction import Transaction


def fixed_size(instructions: str | None, tools: Sequence[Mapping[str, Any]] | None) -> int | None:
    if instructions is None and tools is None:
        return None
    schemas = (json.dumps(dict(tool), ensure_ascii=False) for tool in tools or ())
    return len(instructions or "") + sum(map(len, schemas))


def build_request(context: AnyContext, fixed: int | None, notice: str | None) -> Request:
    with context.ledger.writing() as ledger:
        # Committed even for a request that does not fit, so that a trim aims at the same number.
        if fixed is not None:
            ledger.set(fixed_size=fixed)
        revision, budget = ledger.latest(), session_budget(ledger)
        sent = context.messages(ledger)
        is_budgeted = context.is_editable and revision is not None
        size = revision.size if revision and is_budgeted else sum(map(context.size_of, sent))
        tokens, limit = budget.request_tokens(size), budget.limit if is_budgeted else None
        if revision is None or limit is None or tokens <= limit or not budget.is_surely_over(size):
            if limit is not None and tokens > (budget.near_limit or 0):
                reminder = messages.text_block(prompts.reminder(tokens, limit))
                sent.append({"role": "user", "content": [reminder]})
                size += context.size_of(sent[-1])
            budgeting.note_request(ledger, size + budget.fixed_size)
            return Request(revision_number(ledger), tokens, sent, notice)
        document = context.document(ledger, revision)
        facts = session_facts(context.ledger, ledger, revision, document)
    snapshot = Snapshot(context.publisher.format, document, facts)
    excess = budgeting.describe_excess(context.publisher.path, snapshot)
    raise OverBudgetError(f"{notice} {excess}" if notice else excess)


def revision_number(ledger: Transaction) -> int:
    revision = ledger.latest()
    return revision.number if revision else 0


def model_view(context: AnyContext) -> str:
    with context.ledger.reading() as ledger:
        if ledger.setting("last_request") is None:
            return "No model request has been made yet.\n"
        heading = f"Model context, revision {revision_number(ledger)}\n"
        turns = [render_message(*each) for each in enumerate(context.messages(ledger), 1)]
    return visible("\n".join([heading, *turns]))
