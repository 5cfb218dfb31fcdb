"""A session's status. It applies no edit, and works whatever state the live file is in."""

from contextlib import suppress
from dataclasses import replace

from ctxls.engine import activity, budgeting
from ctxls.engine.context import AnyContext
from ctxls.engine.results import Status
from ctxls.hosts.engine import EngineHost
from ctxls.hosts.host import OnDisk, State
from ctxls.hosts.session_files import session_budget
from ctxls.store import disk
from ctxls.store.transaction import Transaction


def status_of(context: AnyContext) -> Status:
    with context.ledger.reading() as ledger:
        status = _from_ledger(context, ledger)
    return _with_live_file(context, status) if status.enabled else status


def _from_ledger(context: AnyContext, ledger: Transaction) -> Status:
    latest, budget = ledger.latest(), session_budget(ledger)
    size = 0 if context.is_editable else sum(map(context.size_of, context.messages(ledger)))
    return Status(
        path=str(context.publisher.path),
        document=ledger.setting("document"),
        enabled=context.is_editable,
        revision=latest.number if latest else None,
        state=State.UNKNOWN.value,
        detail="Editing is disabled, so there is no live file.",
        problem=None,
        reason=ledger.setting("reason"),
        tokens=budget.request_tokens(size),
        limit=budget.limit if context.is_editable else None,
        audited=ledger.audit_length(),
        waiting=0,
    )


def _with_live_file(context: AnyContext, status: Status) -> Status:
    publisher, on_disk = context.publisher, None
    with suppress(disk.UnreadableFileError):
        on_disk = OnDisk(publisher.read(), publisher.path.stat())
    standing = EngineHost(publisher.path, publisher.format).look(on_disk, record=True)
    with context.ledger.reading() as ledger:
        latest, problem, detail = ledger.latest(), None, standing.detail
        size = latest.size if latest else 0
        waiting = activity.activity_since(ledger, latest)
        calibration, grown = budgeting.project(ledger, size, waiting, context.size_of)
        budget = replace(session_budget(ledger), calibration=calibration)
        if latest is None:
            detail = "The live file appears at the first request."
        elif latest.number != standing.revision:
            detail = "A write was interrupted. Open the session again to complete it."
        elif problem := context.candidate(ledger, latest).problem:
            detail = detail if on_disk else problem
        elif on_disk:
            grown += sum(publisher.format.sizes(on_disk.document, standing.facts)) - size
    return replace(
        status,
        state=standing.state.value,
        detail=detail,
        problem=problem,
        tokens=budget.request_tokens(grown),
        waiting=len(waiting),
    )
