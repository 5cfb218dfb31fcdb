"""Codex, whose endpoint is a key of its configuration. `-c` overrides that for one run."""

import subprocess
import tomllib
from pathlib import Path
from typing import Any

from ctxls.agents.generic import OPENAI_API
from ctxls.agents.launch import Invocation, Launch, Routes, UnservableError
from ctxls.agents.programs import for_subprocess

CHATGPT_API = "https://chatgpt.com/backend-api/codex"
SYSTEM_FOLDER = Path("/etc/codex")

Config = dict[str, Any]  # By dotted key.


def prepare(invocation: Invocation, routes: Routes) -> Launch:
    if invocation.has_option("--remote", "--cloud"):
        raise UnservableError("With --remote or --cloud, another process makes Codex's requests.")
    managed = _read(SYSTEM_FOLDER / "managed_config.toml")
    config = read_config(invocation) | managed
    name = "--oss" if invocation.has_option("--oss") else config.get("model_provider", "openai")
    key = "openai_base_url" if name == "openai" else f"model_providers.{name}.base_url"
    if key in managed:
        raise UnservableError(f"Codex's managed configuration fixes {key}.")
    if "bedrock" in name and f"model_providers.{name}.env_key" not in config:
        raise UnservableError("Codex is set to use Amazon Bedrock, which ctxls cannot serve.")
    if not config.get(key) and name != "openai":
        raise UnservableError(
            f"ctxls cannot tell where Codex's provider ({name}) sends its requests. "
            "Use one that has a base_url under [model_providers] in config.toml."
        )
    base = routes.route(config.get(key) or _endpoint_of_login(invocation, config))
    return Launch(invocation.with_options("-c", f'{key}="{base}"'))


def read_config(invocation: Invocation) -> Config:
    """A project's own config.toml is left out, since Codex ignores the providers in it."""
    home = invocation.folder("CODEX_HOME", ".codex")
    config = _read(SYSTEM_FOLDER / "config.toml")
    if not invocation.has_option("--ignore-user-config"):
        config |= _read(home / "config.toml")
    for profile in invocation.values_of("-p", "--profile")[-1:]:
        config |= _read(home / f"{profile}.config.toml")
    for override in invocation.values_of("-c", "--config"):
        key, _, text = (side.strip() for side in override.partition("="))
        try:
            config |= _flatten({key: tomllib.loads(f"value = {text}")["value"]})
        except tomllib.TOMLDecodeError:
            config[key] = text.strip("\"'")
    return config


def _read(path: Path) -> Config:
    try:
        return _flatten(tomllib.loads(path.read_text("utf-8-sig"))) if path.is_file() else {}
    except ValueError as error:
        raise UnservableError(f"{path} is not valid TOML: {error}.") from error


def _flatten(table: dict[str, Any], prefix: str = "") -> Config:
    flat: Config = {}
    for key, value in table.items():
        is_table = isinstance(value, dict)
        flat |= _flatten(value, f"{prefix}{key}.") if is_table else {prefix + key: str(value)}
    return flat


def _endpoint_of_login(invocation: Invocation, config: Config) -> str:
    """Codex is asked, since its login may lie in the system's keyring."""
    if invocation.environment.get("CODEX_API_KEY") and invocation.has_option("exec", "e", "review"):
        return OPENAI_API
    answer = subprocess.run(
        for_subprocess([invocation.program, "login", "status"]),
        env=invocation.environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    status = answer.stdout + answer.stderr
    if answer.returncode != 0:
        raise UnservableError("Codex's endpoint depends on its login. Run `codex login` first.")
    if b"API key" in status and b"Bedrock" not in status:
        return OPENAI_API
    if b"ChatGPT" in status and "chatgpt_base_url" not in config:
        return CHATGPT_API
    raise UnservableError(
        "ctxls cannot tell where this login sends Codex's requests. "
        "Set openai_base_url in config.toml."
    )
