"""Where Pi compacts, as its `shouldCompact` has it in release 1.10.0."""

from typing import Any

from ctxls.agents.limits import LimitClues, count_of, json_settings, setting_at
from ctxls.agents.model_limits import input_limit
from ctxls.core.tokens import Limit

_USUAL_RESERVE = 16_384


def limit(clues: LimitClues) -> Limit | None:
    home = clues.invocation.folder("PI_CODING_AGENT_DIR", ".pi/agent")
    providers = setting_at(json_settings(home / "models.json"), "providers") or {}
    own_windows = (
        count_of(setting_at(model, "contextWindow"))
        for provider in providers.values()
        for model in setting_at(provider, "models") or ()
        if setting_at(model, "id") == clues.model
    )
    window = clues.window or next(own_windows, None) or input_limit(clues.model)
    if window is None:
        return None
    compaction: dict[str, Any] = {}
    for folder in (home, clues.invocation.directory / ".pi"):
        compaction |= setting_at(json_settings(folder / "settings.json"), "compaction") or {}
    if compaction.get("enabled") is False:
        return Limit(window, window, "Pi's window for this model, with compaction off")
    for name, overrides in compaction.get("modelOverrides", {}).items():
        if name.partition("/")[2] == clues.model:
            compaction |= overrides
    reserve = count_of(compaction.get("reserveTokens"))
    tokens = window - (_USUAL_RESERVE if reserve is None else reserve)
    return Limit(tokens, window, "Pi's window for this model, less reserveTokens", compacts=True)
