"""Where Codex compacts. It was measured on release 0.177.3."""

import json
import subprocess
from functools import cache
from pathlib import Path
from typing import Any

from ctxls.agents.codex.launch import Config, read_config
from ctxls.agents.limits import LimitClues, count_of, json_settings, setting_at
from ctxls.agents.programs import for_subprocess
from ctxls.core.tokens import Limit

_UNKNOWN_MODEL = {"context_window": 272_000, "max_context_window": 272_000}
_COMPACTION_PERCENT = 90
_REPORTED_PERCENT = 95
"""Codex reports this much of its window as the window."""
_LONGEST_WAIT_SECONDS = 20


def limit(clues: LimitClues) -> Limit:
    config = read_config(clues.invocation)
    model: dict[str, Any] = {}
    if clues.window:
        window, source = clues.window * 100 // _REPORTED_PERCENT, "the window that Codex reported"
    else:
        model = _catalogue_entry(clues, config)
        window, source = count_of(model.get("context_window")) or 0, "Codex's table of models"
        if chosen := count_of(config.get("model_context_window")):
            window = min(chosen, count_of(model.get("max_context_window")) or chosen)
            source = "Codex's model_context_window setting"
    tokens, setting = window * _COMPACTION_PERCENT // 100, "model_auto_compact_token_limit"
    if (chosen := count_of(config.get(setting))) and chosen < tokens:
        return Limit(chosen, window, f"Codex's {setting} setting", compacts=True)
    tokens = min(tokens, count_of(model.get("auto_compact_token_limit")) or tokens)
    return Limit(tokens, window, source, compacts=True)


def _catalogue_entry(clues: LimitClues, config: Config) -> dict[str, Any]:
    """Codex takes the entry with the longest name that the model's name starts with."""
    home = clues.invocation.folder("CODEX_HOME", ".codex")
    catalogue = json_settings(home / Path(config.get("model_catalog_json", "models_cache.json")))
    if catalogue is None and clues.invocation.program:
        catalogue = _bundled_catalogue(
            clues.invocation.program, tuple(clues.invocation.environment.items())
        )
    entries = {str(setting_at(e, "slug")): e for e in setting_at(catalogue, "models") or ()}
    name = (clues.model or "").rpartition("/")[2]
    slug = max(filter(name.startswith, entries), key=len, default=None)
    return entries[slug] if slug else _UNKNOWN_MODEL


@cache
def _bundled_catalogue(program: str, environment: tuple[tuple[str, str], ...]) -> Any:
    try:
        answer = subprocess.run(
            for_subprocess([program, "debug", "models", "--bundled"]),
            env=dict(environment),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_LONGEST_WAIT_SECONDS,
        )
        return json.loads(answer.stdout)
    except (subprocess.TimeoutExpired, ValueError):
        return None
