"""Pi."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from ctxls.agents.agent import Agent
from ctxls.agents.pi.launch import prepare
from ctxls.agents.pi.limit import limit

if TYPE_CHECKING:
    from ctxls.agents.saved import Store


def _store(environment: Mapping[str, str]) -> "Store":
    from ctxls.agents.pi.store import PiStore

    return PiStore(environment)


PI = Agent(
    "pi",
    "Pi",
    prepare,
    resume_options=["--session"],
    limit=limit,
    extension_dialect="pi",
    store=_store,
)
