"""OpenCode's settings, which it merges from several files that may hold comments."""

from collections.abc import Iterator, Mapping
from functools import reduce
from pathlib import Path
from typing import Any

from ctxls.agents import jsonl
from ctxls.agents.jsonl import Row
from ctxls.agents.settings_files import read_or_empty, with_comments

_NAMES = ("opencode.json", "opencode.jsonc")


def settings(environment: Mapping[str, str], project: Path | None) -> Row:
    layers = [with_comments(read_or_empty(path)) for path in _files(environment, project)]
    given = environment.get("OPENCODE_CONFIG_CONTENT", "").encode(errors="replace")
    return reduce(merged, [*layers, with_comments(given)])


def catalogue(environment: Mapping[str, str]) -> Row:
    """OpenCode's copy of models.dev, by provider."""
    cached = _folder(environment, "XDG_CACHE_HOME", ".cache") / "models.json"
    return (
        jsonl.decode(read_or_empty(Path(environment.get("OPENCODE_MODELS_PATH") or cached))) or {}
    )


def merged(under: Any, over: Any) -> Any:
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    return under | {name: merged(under.get(name), value) for name, value in over.items()}


def _files(environment: Mapping[str, str], project: Path | None) -> Iterator[Path]:
    """Those that win come last."""
    own = _folder(environment, "XDG_CONFIG_HOME", ".config")
    yield from (own / name for name in ("config.json", *_NAMES))
    yield from map(Path, filter(None, [environment.get("OPENCODE_CONFIG")]))
    folders: list[Path] = []
    for folder in [project, *project.parents] if project else []:
        folders.insert(0, folder)
        if (folder / ".git").exists():
            break
    folders += [folder / ".opencode" for folder in folders]
    folders += map(Path, filter(None, [environment.get("OPENCODE_CONFIG_DIR")]))
    yield from (folder / name for folder in folders for name in _NAMES)


def _folder(environment: Mapping[str, str], variable: str, in_home: str) -> Path:
    home = Path(environment.get("HOME") or Path.home())
    return Path(environment.get(variable) or home / in_home, "opencode")
