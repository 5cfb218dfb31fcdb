"""Gemini CLI, which has a variable for the endpoint of each way to sign in."""

import json
import os
import re
import sys
from collections.abc import Mapping

from ctxls.agents.gemini.settings import GeminiSettings, file_variables, own_folder, read_settings
from ctxls.agents.launch import (
    Invocation,
    Launch,
    Routes,
    UnservableError,
    loopback_exemption,
    network_variables,
)
from ctxls.store import disk

_WITH_KEY, _WITH_VERTEX, _WITH_LOGIN = _ENDPOINTS = (
    "GOOGLE_GEMINI_BASE_URL",
    "GOOGLE_VERTEX_BASE_URL",
    "CODE_ASSIST_ENDPOINT",
)
_GEMINI_API = "https://generativelanguage.googleapis.com"
_CODE_ASSIST = "https://cloudcode-pa.googleapis.com"
_OTHER_SIGN_INS = ("GOOGLE_GENAI_USE_GCA", "GOOGLE_GENAI_USE_VERTEXAI")
# They ask no model, and refuse `--policy`.
_SUBCOMMANDS = {"mcp", "gemma", "models", "extensions", "hooks", "skills"}
_SUBCOMMANDS |= {"extension", "hook", "skill"}


def prepare(invocation: Invocation, routes: Routes) -> Launch:
    settings = read_settings(invocation)
    in_file = file_variables(invocation, settings)
    environment = {**(in_file if settings.is_trusted else {}), **invocation.environment}
    _check(invocation, settings, environment, in_file)
    # The gateway now makes the connection, so it needs the proxy that the file names.
    os.environ.update(network_variables(environment))
    # These it takes from the file even in a project that it does not trust.
    account = {**in_file, **environment}
    usual = {_WITH_KEY: _GEMINI_API, _WITH_VERTEX: _vertex(account), _WITH_LOGIN: _CODE_ASSIST}
    variables = {name: routes.route(environment.get(name) or usual[name]) for name in _ENDPOINTS}
    is_chosen = settings.value("security", "auth", "selectedType") or any(
        environment.get(name) == "true" for name in _OTHER_SIGN_INS
    )
    if account.get("GEMINI_API_KEY") and not is_chosen:
        # A base URL would make it choose a way to sign in that it then refuses.
        variables["GEMINI_CLI_AUTH_OVERRIDE"] = "gemini-api-key"
    arguments = invocation.with_options(*_reading_options(invocation, settings))
    return Launch(arguments, variables | loopback_exemption(environment))


def _vertex(account: Mapping[str, str]) -> str:
    """As Gemini CLI and Google's SDK derive it. A key of its own means Vertex's express mode."""
    location = account.get("GOOGLE_CLOUD_LOCATION", "")
    if location in ("us", "eu"):
        return f"https://aiplatform.{location}.rep.googleapis.com"
    is_global = account.get("GOOGLE_API_KEY") or location == "global"
    is_regional = re.fullmatch(r"[a-z0-9-]+", location) and not is_global
    return f"https://{f'{location}-' if is_regional else ''}aiplatform.googleapis.com"


def _check(
    invocation: Invocation,
    settings: GeminiSettings,
    environment: Mapping[str, str],
    in_file: Mapping[str, str],
) -> None:
    sandbox = environment.get("GEMINI_SANDBOX", "").strip().lower() or (
        invocation.has_option("-s", "--sandbox") or settings.value("tools", "sandbox")
    )
    if isinstance(sandbox, dict):
        sandbox = sandbox.get("enabled") and (sandbox.get("command") or True)
    # On macOS the usual sandbox shares the machine's network.
    local = ("sandbox-exec", *([True, "1", "true"] if sys.platform == "darwin" else []))
    if sandbox and sandbox not in ("0", "false", *local):
        raise UnservableError(
            "Gemini CLI is set to run in a container, from which it cannot reach the gateway. "
            "Set GEMINI_SANDBOX=false, or repair the saved conversation instead."
        )
    redirects = {*_ENDPOINTS, *network_variables(in_file)} & in_file.keys()
    if settings.is_trusted is None and redirects - environment.keys():
        raise UnservableError(
            "A .env file chooses where Gemini CLI sends its requests, and you have not trusted "
            "this project yet. Start gemini here once without ctxls to decide."
        )


def _reading_options(invocation: Invocation, settings: GeminiSettings) -> list[str]:
    """Allows `cat` on the files there. Its tool for reading keeps to the folders it may change."""
    if invocation.readable is None or _SUBCOMMANDS.intersection(invocation.options):
        return []
    # The pattern is matched against the command as a JSON string, up to its closing quote.
    folder = json.dumps(f"{invocation.readable}{os.sep}", ensure_ascii=False)[1:-1]
    folder = re.sub(r"[^\w/-]", r"\\\g<0>", folder, flags=re.ASCII)
    pattern = rf"""cat '?{folder}[\w-]+[/\\]+[\w-]+\.\w+'?\x22"""
    rule = {"toolName": "run_shell_command", "commandRegex": pattern, "decision": "allow"}
    lines = (f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in rule.items())
    path = invocation.scratch / "reading.toml"
    disk.write_new(path, "\n".join(["[[rule]]", *lines, "priority = 0\n"]).encode())
    # The option takes the place of the person's own policies, so they are named again.
    own = settings.value("policyPaths") or [own_folder(invocation) / "policies"]
    kept = [] if invocation.has_option("--policy") else own
    return [f"--policy={each}" for each in (*kept, path)]
