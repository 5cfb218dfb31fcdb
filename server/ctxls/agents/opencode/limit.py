"""Where OpenCode compacts, as its `isOverflow` has it in release 1.19.5."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ctxls.agents.limits import LimitClues, count_of, json_settings, setting_at
from ctxls.core.tokens import Limit

_MOST_OUTPUT = 32_000
_USUAL_RESERVE = 20_000
_SOURCE = "OpenCode's limits for this model"


def limit(clues: LimitClues) -> Limit | None:
    """Under `ctxls run` the plugin reports the size itself, and that is `clues.window`."""
    if clues.window:
        return Limit(clues.window, clues.window + _MOST_OUTPUT, _SOURCE, compacts=True)
    invocation = clues.invocation
    catalogue = invocation.folder("XDG_CACHE_HOME", ".cache") / "opencode/models.json"
    folders = (invocation.folder("XDG_CONFIG_HOME", ".config") / "opencode", invocation.directory)
    limits = _model_limits(json_settings(catalogue), clues.model)
    compaction: dict[str, Any] = {}
    for config in map(_config_in, folders):
        limits = _model_limits(setting_at(config, "provider"), clues.model) or limits
        compaction |= setting_at(config, "compaction") or {}
    if not (window := count_of(limits.get("context"))):
        return None
    if compaction.get("auto") is False:
        return Limit(count_of(limits.get("input")) or window, window, _SOURCE)
    output = min(count_of(limits.get("output")) or _MOST_OUTPUT, _MOST_OUTPUT)
    tokens = window - output
    if most_input := count_of(limits.get("input")):
        tokens = most_input - compaction.get("reserved", min(_USUAL_RESERVE, output))
    return Limit(tokens, window, _SOURCE, compacts=True)


def _config_in(folder: Path) -> Any:
    return json_settings(folder / "opencode.json")


def _model_limits(providers: Any, model: str | None) -> Mapping[str, Any]:
    found = (
        setting_at(each, "models", model or "", "limit") for each in (providers or {}).values()
    )
    return next(filter(None, found), {})
