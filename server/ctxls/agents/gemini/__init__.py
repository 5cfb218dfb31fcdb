"""Gemini CLI."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from ctxls.agents.agent import Agent, Namer
from ctxls.agents.gemini.launch import prepare
from ctxls.agents.gemini.limit import limit
from ctxls.agents.gemini.requests import as_in_a_turn, evident_purpose, read_headers
from ctxls.agents.launch import Invocation

if TYPE_CHECKING:
    from ctxls.agents.saved import Store


def _store(environment: Mapping[str, str]) -> "Store":
    from ctxls.agents.gemini.store import GeminiStore

    return GeminiStore(environment)


def _namer(invocation: Invocation) -> Namer:
    from ctxls.agents.gemini.namer import TranscriptNamer

    return TranscriptNamer(invocation).named


GEMINI_CLI = Agent(
    "gemini",
    "Gemini CLI",
    prepare,
    resume_options=["--resume"],
    limit=limit,
    read_headers=read_headers,
    evident_purpose=evident_purpose,
    namer=_namer,
    as_in_a_turn=as_in_a_turn,
    store=_store,
)
