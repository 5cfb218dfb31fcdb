"""Whose rules a request must meet."""

import re
from functools import lru_cache

from ctxls.dialects.providers import anthropic, openai, others
from ctxls.dialects.providers.kinds import FaultKind
from ctxls.dialects.providers.provider import EVERY_PROVIDER, Provider

_MAKERS = (
    anthropic.ANTHROPIC,
    others.DEEPSEEK_AND_KIMI,
    others.GOOGLE,
    others.WITHOUT_OWN_RULES,
    openai.CHAT,
)
# Whoever imitates a wire format takes over its rules on order, but not its owner's limits.
_OF_A_WIRE_FORMAT = EVERY_PROVIDER | {FaultKind.MISPLACED_RESULT, FaultKind.DETACHED_REASONING}


@lru_cache(maxsize=64)
def provider_for(owner: Provider, model: str | None) -> Provider:
    """`owner` is that of the wire format. An unknown name may be an alias of its model."""
    name = (model or "").lower()
    maker = next((each for each in _MAKERS if re.search(each.models, name)), None)
    provider = owner
    if maker and maker.models != owner.models:
        provider = Provider(
            maker.models,
            owner.faults & _OF_A_WIRE_FORMAT,
            is_certain=owner.is_certain,
            requires_thinking=maker.requires_thinking,
            requires_signatures=maker.requires_signatures,
            required_fields=maker.required_fields,
        )
    return (
        anthropic.for_claude(provider, name) if maker in (None, anthropic.ANTHROPIC) else provider
    )
