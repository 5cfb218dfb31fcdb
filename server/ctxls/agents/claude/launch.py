"""Claude Code, which takes its endpoint from a variable that its settings files can override."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import PurePath

from ctxls.agents.claude.settings import (
    ClaudeSettings,
    is_on,
    is_trusted,
    read_settings,
    settings_option,
)
from ctxls.agents.generic import ANTHROPIC_API, tool_search
from ctxls.agents.launch import (
    Invocation,
    Launch,
    Routes,
    UnservableError,
    loopback_exemption,
    network_variables,
)
from ctxls.store import disk

_ENDPOINT = "ANTHROPIC_BASE_URL"
_UNSERVABLE = {
    "CLAUDE_CODE_USE_BEDROCK": "Amazon Bedrock",
    "CLAUDE_CODE_USE_MANTLE": "Amazon Bedrock",
    "CLAUDE_CODE_USE_ANTHROPIC_AWS": "Claude Platform on AWS",
    "CLAUDE_CODE_USE_VERTEX": "Google Vertex AI",
    "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD": "Google Cloud",
    "CLAUDE_CODE_USE_FOUNDRY": "Microsoft Foundry",
    "CLAUDE_CODE_CLIENT_CERT": "a client certificate",
    "ANTHROPIC_UNIX_SOCKET": "a Unix socket",
}


def prepare(invocation: Invocation, routes: Routes) -> Launch:
    settings = read_settings(invocation)
    environment = {**invocation.environment, **settings.variables}
    _check(invocation, settings, environment)
    # The gateway now makes the connection, so it needs the proxy that the settings name.
    os.environ.update(network_variables(settings.variables))
    upstream = environment.get(_ENDPOINT) or ANTHROPIC_API
    variables = {
        _ENDPOINT: routes.route(upstream),
        # Makes each request say whether it is a turn, a compaction or a side request.
        "CLAUDE_CODE_GATEWAY_HINT_HEADERS": "1",
        **tool_search(upstream, environment),
        **loopback_exemption(environment),
    }
    if not (variables.keys() & settings.variables.keys() or invocation.readable):
        return Launch(invocation.arguments, variables)
    # Only `--settings` outranks the files. It goes in a file, since anyone can read arguments.
    overriding = settings_option(invocation) | {"env": settings.option | variables}
    if invocation.readable:
        permissions = overriding.get("permissions", {})
        allowed = [*permissions.get("allow", []), _reading_rule(invocation.readable)]
        overriding["permissions"] = permissions | {"allow": allowed}
    path = invocation.scratch / "settings.json"
    disk.write_new(path, json.dumps(overriding).encode())
    option = ("--settings", str(path))
    if invocation.has_option("--settings"):
        return Launch(invocation.with_options(*option), variables)
    # A subcommand, such as `mcp`, takes the option only before its name.
    return Launch([*option, *invocation.arguments], variables)


def _reading_rule(folder: PurePath) -> str:
    """The pattern is as in `.gitignore`. An absolute one starts with `//`, and `C:` is `/c`."""
    path = re.sub(r"^([A-Za-z]):", lambda drive: f"/{drive[1].lower()}", folder.as_posix())
    escaped = re.sub(r"[*?\[\]]", r"\\\g<0>", path)
    # A file by its name, which only a pointer tells. The folder has other projects' files too.
    return f"Read(/{escaped}/*/*.*)"


def _check(
    invocation: Invocation, settings: ClaudeSettings, environment: Mapping[str, str]
) -> None:
    for name, set_up in _UNSERVABLE.items():
        if is_on(environment.get(name)):
            raise UnservableError(
                f"Claude Code is set to use {set_up} ({name}), which ctxls cannot serve."
            )
    if invocation.has_option("--bg", "--background"):
        raise UnservableError("A background session of Claude Code would outlive the gateway.")
    if _ENDPOINT in settings.managed:
        raise UnservableError(
            f"Claude Code's managed settings fix {_ENDPOINT}, so ctxls cannot take its place."
        )
    redirects = _ENDPOINT in settings.project or network_variables(settings.project)
    if redirects and not is_trusted(invocation):
        raise UnservableError(
            "This project's settings choose where Claude Code sends its requests, and you have not "
            "trusted the project yet. Start claude here once without ctxls to decide."
        )
