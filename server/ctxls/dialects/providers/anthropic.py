"""Anthropic's rules.

The limits are from platform.claude.com/docs/en/build-with-claude/vision and the Messages API's
reference. That on a tool's name, and the models that refuse a final assistant message, are known
only from users' reports.
"""

import re
from dataclasses import replace

from ctxls.dialects.providers.kinds import FaultKind
from ctxls.dialects.providers.provider import Limits, Provider

LIMITS = Limits(
    request_bytes=32 * 1024 * 1024,
    images=100,
    images_in_large_window=600,
    image_base64=10 * 1024 * 1024,
    image_side=8000,
    many_images=20,
    image_side_among_many=2000,
    tool_name=200,
    call_id_form=re.compile(r"[a-zA-Z0-9_-]+"),
)
ANTHROPIC = Provider(
    "claude|anthropic", frozenset(FaultKind) - {FaultKind.DETACHED_REASONING}, LIMITS
)
BEHIND_A_FRAMEWORK = replace(
    ANTHROPIC,
    faults=ANTHROPIC.faults
    - {
        FaultKind.UNANSWERED_CALL,
        FaultKind.MISPLACED_RESULT,
        FaultKind.BLANK_TEXT,
        FaultKind.UNSIGNED_THINKING,
        FaultKind.ASSISTANT_LAST,
        FaultKind.MISPLACED_SYSTEM_MESSAGE,
    },
    limits=LIMITS._replace(call_id_form=Limits().call_id_form),
    is_certain=False,
)
"""The strictest rules, less what a framework mends on the way to a provider that is not known."""

_FIRST_WITHOUT_PREFILL = (4, 6)
# From the model profiles of pydantic-ai 2.82: the first version of each family that binds.
_BINDS_FROM = {"fable": (5, 1), "mythos": (5, 2), "opus": (5, 5), "sonnet": (5, 5), "haiku": (5, 5)}
# Clouds and routers add a prefix or a suffix, and some write the version with a dot.
_CLAUDE = re.compile(r"claude-([a-z]+)-(\d{1,2})(?!\d)(?:[-.](\d{1,2})(?!\d))?")
_OLD_CLAUDE = re.compile(r"claude-(?:[234]\b|instant|v[12])")


def for_claude(provider: Provider, model: str) -> Provider:
    """A name without a known version may be an alias of the newest model."""
    found = _CLAUDE.search(model)
    binds = refuses_prefill = not _OLD_CLAUDE.search(model)
    if found:
        version = int(found[2]), int(found[3] or 0)
        binds = version >= _BINDS_FROM.get(found[1], version)
        refuses_prefill = version >= _FIRST_WITHOUT_PREFILL
    faults = provider.faults if refuses_prefill else provider.faults - {FaultKind.ASSISTANT_LAST}
    return replace(provider, faults=faults, binds_thinking=binds)
