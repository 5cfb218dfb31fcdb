"""The opt-in: `{"clm": {"enabled": true}}`."""

import json
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from ctxls.engine.errors import SessionError
from ctxls.store import disk


def is_enabled(*layers: str | PathLike[str] | Mapping[str, Any]) -> bool:
    """Each layer is a JSON file or its decoded value: the global settings, then the project's.

    The last layer with `clm.enabled` decides. A missing or blank file says nothing.
    """
    enabled = False
    for layer in layers:
        name, settings = ("the settings", layer) if isinstance(layer, Mapping) else _read(layer)
        section = settings.get("clm", {}) if isinstance(settings, Mapping) else None
        chosen = section.get("enabled", enabled) if isinstance(section, Mapping) else None
        if not isinstance(chosen, bool):
            raise SessionError(
                f'Cannot use {name}: the form is {{"clm": {{"enabled": true}}}}, or false.'
            )
        enabled = chosen
    return enabled


def _read(file: str | PathLike[str]) -> tuple[str, Any]:
    path = Path(file).expanduser()
    try:
        data = disk.read(path)[0]
        is_blank = not data.removeprefix(b"\xef\xbb\xbf").strip()
        return str(path), {} if is_blank else json.loads(data)
    except disk.MissingFileError:
        return str(path), {}
    except disk.UnreadableFileError as error:
        raise SessionError(str(error)) from error
    except (ValueError, RecursionError) as error:
        raise SessionError(f"{path} is not JSON: {error}.") from error
