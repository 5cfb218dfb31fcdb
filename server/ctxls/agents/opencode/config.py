"""OpenCode's settings, which it merges from several files that may hold comments."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any

from ctxls.agents import jsonl
from ctxls.agents.jsonl import Row
from ctxls.store import disk

_NAMES = ("opencode.json", "opencode.jsonc")
_STRING = rb'("(?:[^"\\]|\\.)*+")'
_COMMENT = re.compile(_STRING + rb"|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_LAST_COMMA = re.compile(_STRING + rb"|,(?=\s*[]}])", re.DOTALL)


def settings(environment: Mapping[str, str], project: Path | None) -> Row:
    """A file that cannot be read is OpenCode's to complain about."""
    layers = [_parse(_read(path)) for path in _files(environment, project)]
    given = environment.get("OPENCODE_CONFIG_CONTENT", "").encode(errors="replace")
    return reduce(merged, [*layers, _parse(given)])


def catalogue(environment: Mapping[str, str]) -> Row:
    """OpenCode's copy of models.dev, by provider."""
    cached = _folder(environment, "XDG_CACHE_HOME", ".cache") / "models.json"
    return jsonl.decode(_read(Path(environment.get("OPENCODE_MODELS_PATH") or cached))) or {}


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


def _read(path: Path) -> bytes:
    with suppress(disk.UnreadableFileError, ValueError):
        return disk.read(path)[0]
    return b""


def _parse(text: bytes) -> Row:
    return jsonl.decode(_LAST_COMMA.sub(rb"\1", _COMMENT.sub(rb"\1", text))) or {}
