"""The other providers, which are often reached in Anthropic's or OpenAI's wire format."""

from ctxls.dialects.providers.kinds import FaultKind
from ctxls.dialects.providers.provider import EVERY_PROVIDER, Provider

# From LiteLLM's `deepseek/` and `moonshot/chat/transformation.py`.
DEEPSEEK_AND_KIMI = Provider("deepseek|kimi|moonshot", requires_thinking=True)
# From ai.google.dev/gemini-api/docs/thought-signatures.
GOOGLE = Provider(
    "gemini",
    EVERY_PROVIDER | {FaultKind.ASSISTANT_LAST},
    requires_signatures=True,
    required_fields=frozenset(["extra_content"]),
)
WITHOUT_OWN_RULES = Provider(
    r"glm|minimax|mimo|qwen|qwq|grok|[ia]stral|llama|gemma|gpt-oss|smollm|nemotron|doubao|\bphi\b"
)
