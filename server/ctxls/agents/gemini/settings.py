"""Gemini CLI's settings and `.env` file, and whether it trusts the project with them."""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ctxls.agents.launch import Invocation
from ctxls.agents.members import member_at
from ctxls.agents.settings_files import read_or_empty, with_comments

_SYSTEM_FOLDERS = {
    "darwin": "/Library/Application Support/GeminiCli",
    "win32": r"C:\ProgramData\gemini-cli",
}
_ASSIGNMENT = re.compile(
    r"""^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*[=:][ \t]*(?:(["'`])(.*?)\2|([^#\r\n]*))""", re.MULTILINE
)


class GeminiSettings(NamedTuple):
    layers: Sequence[Mapping[str, Any]]
    """Those that win come last."""
    is_trusted: bool | None = None
    """None while the person has not decided."""

    def value(self, *keys: str) -> Any:
        values = (member_at(layer, *keys) for layer in reversed(self.layers))
        return next((each for each in values if each is not None), None)


def own_folder(invocation: Invocation) -> Path:
    return invocation.folder("GEMINI_CLI_HOME", "") / ".gemini"


def read_settings(invocation: Invocation) -> GeminiSettings:
    given = invocation.environment.get
    usual = Path(_SYSTEM_FOLDERS.get(sys.platform, "/etc/gemini-cli"), "settings.json")
    system = Path(given("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or usual)
    defaults = given("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or system.with_name("system-defaults.json")
    layers = list(map(_read, [Path(defaults), own_folder(invocation) / "settings.json", system]))
    if is_trusted := _is_trusted(invocation, GeminiSettings(layers)):
        layers.insert(-1, _read(invocation.directory / ".gemini" / "settings.json"))
    return GeminiSettings(layers, is_trusted)


def file_variables(invocation: Invocation, settings: GeminiSettings) -> dict[str, str]:
    """Those of the one `.env` file that it loads in a trusted project."""
    home = own_folder(invocation).parent
    is_ignored = invocation.has_option("--ignore-env") or settings.value(
        "advanced", "ignoreLocalEnv"
    )
    for folder in (invocation.directory, *invocation.directory.parents, home):
        plain = [] if is_ignored and folder != home else [folder / ".env"]
        for path in filter(os.path.exists, [folder / ".gemini" / ".env", *plain]):
            found = _ASSIGNMENT.finditer(read_or_empty(path).decode("utf-8-sig", "replace"))
            return {each[1]: each[3] if each[2] else each[4].strip() for each in found}
    return {}


def _read(path: Path) -> dict[str, Any]:
    return with_comments(read_or_empty(path))


def _is_trusted(invocation: Invocation, settings: GeminiSettings) -> bool | None:
    given = invocation.environment.get
    told = "true" if invocation.has_option("--skip-trust") else given("GEMINI_CLI_TRUST_WORKSPACE")
    if given("GEMINI_RESTRICTED_MODE") == "true" or told == "false":
        return False
    if told == "true" or settings.value("security", "folderTrust", "enabled") is False:
        return True
    usual = own_folder(invocation) / "trustedFolders.json"
    rules = _read(Path(given("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or usual))
    project = invocation.directory.resolve()
    for name in sorted(rules, key=len, reverse=True):
        folder = Path(name).parent if rules[name] == "TRUST_PARENT" else name
        if project.is_relative_to(os.path.realpath(folder)):
            return rules[name] in ("TRUST_FOLDER", "TRUST_PARENT")
    return None
