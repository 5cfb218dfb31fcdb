"""Where Claude Code compacts or stops. All of it was measured on release 2.1.358."""

import re

from ctxls.agents.claude.settings import is_on, read_settings
from ctxls.agents.limits import LimitClues, count_of, setting_at
from ctxls.agents.model_limits import plain_name
from ctxls.core.tokens import Limit

LARGE_WINDOW = 1_000_000
_SMALL_WINDOW = 200_000
_USUAL_COMPACTION_WINDOW = 400_000
_LEAST_COMPACTION_WINDOW = 100_000
_MOST_KEPT_FOR_OUTPUT = 20_000
_KEPT_FOR_COMPACTION = 13_000
_KEPT_BEFORE_STOPPING = 3000
_FIRST_THAT_COMPACTS_AHEAD = (4, 6)
_FIRST_WITH_LARGE_WINDOW = (4, 7)
_MODEL = re.compile(r"claude-(?:[a-z]+-)?(\d)(?:-(\d)(?!\d))?")
_SIZE = re.compile(r"([0-9]+(?:\.[0-9]+)?)([km]?)")
_UNITS = {"": 1, "k": 1000, "m": 1_000_000}


def limit(clues: LimitClues) -> Limit:
    settings, name = read_settings(clues.invocation), plain_name(clues.model or "")
    variables = {**clues.invocation.environment, **settings.variables}
    version = (int(found[1]), int(found[2] or 0)) if (found := _MODEL.search(name)) else None
    window, source = _window(clues, version, variables)
    output = count_of(variables.get("CLAUDE_CODE_MAX_OUTPUT_TOKENS")) or _MOST_KEPT_FOR_OUTPUT
    output = min(output, _MOST_KEPT_FOR_OUTPUT)
    is_off = any(is_on(variables.get(each)) for each in ("DISABLE_AUTO_COMPACT", "DISABLE_COMPACT"))
    if is_off or settings.latest("autoCompactEnabled") is False:
        tokens = window - output - _KEPT_BEFORE_STOPPING
        return Limit(tokens, window, f"{source}, with auto-compaction off", compacts=True)
    percent = count_of(variables.get("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE", "").partition(".")[0])
    per_model = (setting_at(file, "modelSettings", name) for file in settings.files)
    layers = [each for pair in zip(settings.files, per_model, strict=True) for each in pair]
    chosen = [value for each in layers if (value := setting_at(each, "autoCompactWindow"))]
    usable = window
    if size := _size(variables.get("CLAUDE_CODE_AUTO_COMPACT_WINDOW")):
        usable, source = min(size, window), "CLAUDE_CODE_AUTO_COMPACT_WINDOW"
    elif chosen and (size := _size(chosen[-1])):
        usable, source = min(size, window), "Claude Code's autoCompactWindow setting"
    elif version and version >= _FIRST_WITH_LARGE_WINDOW:
        usable = window if percent else min(_USUAL_COMPACTION_WINDOW, window)
    elif version and (version < _FIRST_THAT_COMPACTS_AHEAD or window == LARGE_WINDOW):
        # It compacts only once the provider has refused a request.
        return Limit(window, window, source)
    tokens = usable - output - _KEPT_FOR_COMPACTION
    if percent and (share := (usable - output) * percent // 100) < tokens:
        tokens, source = share, "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE"
    return Limit(tokens, window, source, compacts=True)


def _window(
    clues: LimitClues, version: tuple[int, int] | None, variables: dict[str, str]
) -> tuple[int, str]:
    if version is None and (told := count_of(variables.get("CLAUDE_CODE_MAX_CONTEXT_TOKENS"))):
        return told, "CLAUDE_CODE_MAX_CONTEXT_TOKENS"
    if is_on(variables.get("CLAUDE_CODE_DISABLE_1M_CONTEXT")):
        return _SMALL_WINDOW, "CLAUDE_CODE_DISABLE_1M_CONTEXT"
    is_large = version is None or version >= _FIRST_WITH_LARGE_WINDOW
    usual = LARGE_WINDOW if is_large else _SMALL_WINDOW
    return clues.window or usual, "Claude Code's default for this model"


def _size(value: object) -> int | None:
    """None for `auto`."""
    found = _SIZE.fullmatch(str(value).strip().lower())
    return found and max(int(float(found[1]) * _UNITS[found[2]]), _LEAST_COMPACTION_WINDOW)
