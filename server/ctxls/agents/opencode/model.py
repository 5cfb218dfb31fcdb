"""What decides the form of OpenCode's requests: the package that speaks to the model's provider."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from ctxls.agents.jsonl import Row
from ctxls.agents.members import member_at, object_at, text_at
from ctxls.agents.opencode import config

CHAT, ANTHROPIC, RESPONSES, GEMINI = "openai-chat", "anthropic", "openai-responses", "gemini"
_DIALECTS = {
    "@ai-sdk/anthropic": ANTHROPIC,
    "@ai-sdk/google-vertex/anthropic": ANTHROPIC,
    "@ai-sdk/openai": RESPONSES,
    "@ai-sdk/azure": RESPONSES,
    "@ai-sdk/google": GEMINI,
    "@ai-sdk/google-vertex": GEMINI,
}
_MEDIA = ("image", "audio", "video", "pdf")


@dataclass(frozen=True)
class Model:
    provider: str
    id: str
    name: str
    """As the provider knows it."""
    dialect: str
    """A format that ctxls does not speak is shown as Chat Completions."""
    refused_media: frozenset[str]
    has_media_in_results: bool
    """Otherwise a tool's files follow in a message from the user."""

    def wrote(self, info: Row) -> bool:
        return (info.get("providerID"), info.get("modelID")) == (self.provider, self.id)


def model_of(
    chosen: Row, parts: Iterable[Row], environment: Mapping[str, str], project: Path | None
) -> Model:
    """`parts` are those that the model wrote. They tell the format where no setting does."""
    provider, model = text_at(chosen, "providerID"), text_at(chosen, "modelID")
    listed = object_at(config.catalogue(environment), provider)
    configured = object_at(config.settings(environment, project), "provider", provider)
    known = config.merged(listed, configured)
    package = (
        text_at(configured, "models", model, "provider", "npm")
        or text_at(configured, "npm")
        or text_at(listed, "models", model, "provider", "npm")
        or text_at(listed, "npm")
    )
    dialect = _DIALECTS.get(package, CHAT) if package else _evident_dialect(provider, parts)
    taken = member_at(known, "models", model, "modalities", "input")
    if not isinstance(taken, list):
        # A model that the person defined takes only text, unless they say otherwise.
        taken = [] if text_at(configured, "npm") else list(_MEDIA)
    refused = frozenset(kind for kind in _MEDIA if kind not in taken)
    name = text_at(known, "models", model, "id") or model
    is_gemini_3 = "gemini-3" in name.lower() and "vertex" not in (package or provider)
    has_media_in_results = is_gemini_3 if dialect == GEMINI else dialect != CHAT
    return Model(provider, model, name, dialect, refused, has_media_in_results)


def _evident_dialect(provider: str, parts: Iterable[Row]) -> str:
    signers = {name for part in parts for name in object_at(part, "metadata")}
    found = (_DIALECTS.get(f"@ai-sdk/{name}") for name in (provider, *sorted(signers)))
    return next(filter(None, found), CHAT)
