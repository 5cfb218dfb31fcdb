"""Where a provider's refusal of a conversation points."""

from ctxls.analysis.checker import check
from ctxls.analysis.snapshot import DocumentSnapshot
from ctxls.core.findings import Finding
from ctxls.formats.provider_rules import PROVIDER_REFUSED


def refusal_finding(snapshot: DocumentSnapshot) -> Finding | None:
    return next((f for f in check(snapshot).findings if f.rule == PROVIDER_REFUSED.name), None)


def token_limit_named(snapshot: DocumentSnapshot) -> int | None:
    """The provider's limit, if it refused the request for being too long."""
    from ctxls.formats.native.facts import state_of  # A server starts sooner without it.

    state = state_of(snapshot.facts)
    return state.refusal.most_tokens if state and state.refusal else None
