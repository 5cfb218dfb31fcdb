"""OpenAI's rules. Those of the Responses API are known from users' reports."""

from ctxls.dialects.providers.kinds import FaultKind
from ctxls.dialects.providers.provider import EVERY_PROVIDER, Limits, Provider

CHAT = Provider(r"gpt(?!-oss)|codex|\bo\d\b")
RESPONSES = Provider(
    CHAT.models,
    EVERY_PROVIDER | {FaultKind.DETACHED_REASONING, FaultKind.OVERLONG_NAME},
    Limits(call_id=64),
)
