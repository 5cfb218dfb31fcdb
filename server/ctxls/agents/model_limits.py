"""How many tokens each model takes as input.

The figures are from LiteLLM's `model_prices_and_context_window.json` (MIT; Berri AI). To renew
them, run `python -m ctxls.agents.model_limits THAT_FILE`.
"""

import json
import re
import sys
from collections.abc import Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from ctxls.core.tokens import Limit

_SOURCE = "LiteLLM's table of models"
_TABLE = Path(__file__).with_suffix(".json")
_MAKERS = {
    *("anthropic", "cohere_chat", "dashscope", "deepseek", "gemini", "groq", "minimax"),
    *("mistral", "moonshot", "openai", "xai", "zai"),
}
# Only these have retired Claude models, and the input limit of some of OpenAI's.
_CLOUDS = {"azure": "gpt-5", "bedrock": "claude", "bedrock_converse": "claude"}
# From GPT-5 on, the limit on input is the window less the largest output.
_HAS_ROOM_FOR_OUTPUT_BESIDE = re.compile(r"gpt-[5-9](?!.*chat)")
_CLOUD_PREFIX = re.compile(r"^(?:[a-z-]+\.)*anthropic\.")
_RELEASE = re.compile(r"(?:[-@](?:\d{8}|\d{4}-\d\d-\d\d|latest))?(?:-v\d:\d)?(?:[:\[].*)?$")


def plain_name(model: str) -> str:
    """Without the prefixes, dates and tags that clouds and routers add."""
    name = _CLOUD_PREFIX.sub("", model.lower().rpartition("/")[2])
    return _RELEASE.sub("", name, count=1).replace(".", "-")


def model_limit(model: str | None) -> Limit | None:
    if (tokens := input_limit(model)) is None:
        return None
    if _HAS_ROOM_FOR_OUTPUT_BESIDE.match(plain_name(model or "")):
        return Limit(tokens, tokens, _SOURCE)
    return Limit.within(tokens, _SOURCE)


@lru_cache(64)
def input_limit(model: str | None) -> int | None:
    """A model that is newer than the table has the limit of the release before it."""
    table, name = _table(), plain_name(model or "")
    if name in table:
        return table[name]
    earlier = (each for each in table if _family(each) == _family(name))
    nearest = max((e for e in earlier if _version(e) < _version(name)), key=_version, default=None)
    return table[nearest] if nearest else None


def _family(name: str) -> str:
    return re.sub(r"(?<=-)\d{1,2}(?:-\d{1,2})?(?=-|$)", "#", name, count=1)


def _version(name: str) -> list[int]:
    return [int(digits) for digits in re.findall(r"\d{1,9}", name)]


@cache
def _table() -> dict[str, int]:
    names_by_limit = json.loads(_TABLE.read_bytes())
    return {name: int(limit) for limit, names in names_by_limit.items() for name in names.split()}


def condensed(catalogue: Mapping[str, Mapping[str, Any]]) -> dict[int, str]:
    """The names that have each limit. Where entries for one model differ, the lowest counts."""
    limits: dict[str, int] = {}
    for model, entry in catalogue.items():
        name, provider = plain_name(model), entry.get("litellm_provider", "")
        is_wanted = provider in _MAKERS or name.startswith(_CLOUDS.get(provider, ()))
        is_chat = entry.get("mode") in ("chat", "responses") and not model.startswith("ft:")
        if is_wanted and is_chat and (limit := int(entry.get("max_input_tokens") or 0)):
            limits[name] = min(limit, limits.get(name, limit))
    return {
        limit: " ".join(sorted(name for name in limits if limits[name] == limit))
        for limit in sorted(set(limits.values()))
    }


if __name__ == "__main__":
    _TABLE.write_text(json.dumps(condensed(json.loads(Path(sys.argv[1]).read_bytes())), indent=2))
