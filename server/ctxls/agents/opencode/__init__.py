"""OpenCode."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from ctxls.agents.agent import Agent
from ctxls.agents.opencode.launch import prepare
from ctxls.agents.opencode.limit import limit
from ctxls.agents.opencode.requests import (
    edit_quotation,
    evident_purpose,
    quoted_start,
    read_headers,
)

if TYPE_CHECKING:
    from ctxls.agents.saved import Store


def _store(environment: Mapping[str, str]) -> "Store":
    from ctxls.agents.opencode.store import OpenCodeStore

    return OpenCodeStore(environment)


OPENCODE = Agent(
    "opencode",
    "OpenCode",
    prepare,
    resume_options=["--session"],
    limit=limit,
    read_headers=read_headers,
    evident_purpose=evident_purpose,
    edit_quotation=edit_quotation,
    quoted_start=quoted_start,
    store=_store,
)
