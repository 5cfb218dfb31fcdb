"""A session's status. It applies no edit, and works whatever state the live file is in."""

from contextlib import suppress
from dataclasses import replace

from ctxls.engine.policy import AnyPolicy
from ctxls.engine.results import Status
from ctxls.hosts.host import DiskFile, State
from ctxls.store import disk


def status_of(policy: AnyPolicy) -> Status:
    with policy.ledger.reading() as transaction:
        latest, forecast = transaction.latest(), policy.forecast(transaction)
        status = Status(
            path=str(policy.publisher.path),
            document=policy.format.name,
            enabled=policy.is_editable,
            revision=latest.number if latest else None,
            state=State.UNKNOWN.value,
            detail="Editing is disabled, so there is no live file.",
            problem=None,
            reason=transaction.state.reason,
            tokens=forecast.budget.request_tokens(forecast.size),
            limit=forecast.budget.limit if policy.is_editable else None,
            audited=transaction.audit_length(),
            waiting=forecast.waiting,
            dialect=transaction.state.dialect,
            dormant=forecast.dormant,
        )
    if not status.enabled:
        return status
    on_disk, problem, size = None, None, forecast.size
    with suppress(disk.UnreadableFileError):
        on_disk = DiskFile(policy.publisher.read(), policy.publisher.path.stat())
    sync_status = policy.host.inspect(on_disk, record=True)
    detail = " ".join([sync_status.detail, *sync_status.remarks])
    if latest is None:
        detail = "The live file appears at the first request."
    elif latest.number != sync_status.revision:
        detail = "A write was interrupted. Open the session again to complete it."
    else:
        with policy.ledger.reading() as transaction:
            problem = policy.candidate(transaction, latest).problem
        if problem and not on_disk:
            detail = problem
        elif on_disk and not problem:
            size += sum(policy.format.sizes(on_disk.document, sync_status.facts)) - latest.size
    tokens = forecast.budget.request_tokens(size)
    return replace(
        status, state=sync_status.state.value, detail=detail, problem=problem, tokens=tokens
    )
