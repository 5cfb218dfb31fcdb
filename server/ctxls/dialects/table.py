"""Every dialect, by name."""

from collections.abc import Sequence
from typing import Any

from ctxls.core.errors import MalformedMessageError
from ctxls.core.parts import Opaque
from ctxls.dialects import anthropic, gemini, openai_chat, openai_responses, pi, pydantic_ai
from ctxls.dialects.dialect import Dialect

DIALECTS: dict[str, Dialect] = {
    dialect.name: dialect
    for dialect in (
        anthropic.Anthropic(),
        gemini.Gemini(),
        openai_chat.OpenAIChat(),
        openai_responses.OpenAIResponses(),
        pi.Pi(),
        pydantic_ai.PydanticAI(),
    )
}


def likely_dialect(messages: Sequence[Any]) -> str | None:
    """The dialect that understands most of these messages, if any understands some of them."""
    understood = {
        name: sum(_known_parts(dialect, message) for message in messages)
        for name, dialect in DIALECTS.items()
    }
    best = max(understood, key=understood.__getitem__)
    return best if understood[best] else None


def _known_parts(dialect: Dialect, message: Any) -> int:
    try:
        segments = dialect.decode(dialect.to_wire([message])[0])
    except MalformedMessageError:
        return 0
    return sum(not isinstance(part, Opaque) for segment in segments for part in segment.parts)
