"""Claude Code's settings files, and the variables that they put over those of the shell."""

import json
import sys
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from ctxls.agents.launch import Invocation, UnservableError

MANAGED_FOLDER = Path(
    {
        "darwin": "/Library/Application Support/ClaudeCode",
        "win32": "C:/Program Files/ClaudeCode",
    }.get(sys.platform, "/etc/claude-code")
)


@dataclass(frozen=True)
class ClaudeSettings:
    """The variables of each layer. A later layer wins."""

    user: dict[str, str]
    project: dict[str, str]
    option: dict[str, str]
    managed: dict[str, str]
    files: list[dict[str, Any]]
    """All the settings, in the same order."""

    @property
    def variables(self) -> dict[str, str]:
        return self.user | self.project | self.option | self.managed

    def latest(self, name: str) -> Any:
        return next((file[name] for file in reversed(self.files) if name in file), None)


def is_on(variable: str | None) -> bool:
    return (variable or "").strip().lower() not in ("", "0", "false", "no", "off")


def read_settings(invocation: Invocation) -> ClaudeSettings:
    here, user_folder = invocation.directory, invocation.folder("CLAUDE_CONFIG_DIR", ".claude")
    repository = next((each for each in (here, *here.parents) if (each / ".git").exists()), here)
    chosen = invocation.values_of("--setting-sources") or ["user,project,local"]
    sources = [source.strip() for source in chosen[-1].split(",")]
    user, project = [_state_file(invocation)], []
    if "user" in sources:
        user.append(user_folder / "settings.json")
    if "project" in sources:
        project.append(here / ".claude/settings.json")
    if "local" in sources:
        project += [folder / ".claude/settings.local.json" for folder in (here, repository)]
    managed = [
        MANAGED_FOLDER / "managed-settings.json",
        *sorted(MANAGED_FOLDER.glob("managed-settings.d/*.json")),
        user_folder / "remote-settings.json",
    ]
    layers = [
        [*map(_read, user)],
        [*map(_read, project)],
        [settings_option(invocation)],
        [*map(_read, managed)],
    ]
    of_user, of_project, of_option, of_managers = (_variables(*layer) for layer in layers)
    return ClaudeSettings(of_user, of_project, of_option, of_managers, [*chain(*layers)])


def settings_option(invocation: Invocation) -> dict[str, Any]:
    """What `--settings` holds, as JSON or in a file. Claude Code reads only the last."""
    *_, given = ["{}", *invocation.values_of("--settings")]
    if given.lstrip().startswith("{"):
        return _parse(given.encode(), "--settings")
    return _parse((invocation.directory / given).read_bytes(), given)


def is_trusted(invocation: Invocation) -> bool:
    """Whether Claude Code would apply the project's settings without first asking."""
    projects = _read(_state_file(invocation)).get("projects", {})
    return invocation.has_option("-p", "--print") or any(
        projects.get(folder.as_posix(), {}).get("hasTrustDialogAccepted")
        for folder in (invocation.directory, *invocation.directory.parents)
    )


def _state_file(invocation: Invocation) -> Path:
    return invocation.folder("CLAUDE_CONFIG_DIR", "") / ".claude.json"


def _read(path: Path) -> dict[str, Any]:
    return _parse(path.read_bytes(), str(path)) if path.is_file() else {}


def _parse(data: bytes, source: str) -> dict[str, Any]:
    try:
        settings = json.loads(data.strip() or b"{}")
    except ValueError:
        settings = None
    if not isinstance(settings, dict) or not isinstance(settings.get("env", {}), dict):
        raise UnservableError(
            f"{source} is not valid JSON settings, so it is unclear where Claude Code would send "
            "its requests."
        )
    return settings


def _variables(*files: dict[str, Any]) -> dict[str, str]:
    return {name: str(value) for file in files for name, value in file.get("env", {}).items()}
