"""Pi, which keeps its own connection to any provider, and asks the gateway from an extension."""

from pathlib import Path

from ctxls.agents.launch import Invocation, Launch, Routes

_EXTENSION = Path(__file__).with_name("extension.ts")
# These ask no model, and refuse `--extension`.
_SUBCOMMANDS = {"auth", "config", "install", "list", "mcp", "remove", "uninstall", "update"}


def prepare(invocation: Invocation, routes: Routes) -> Launch:
    if _SUBCOMMANDS.intersection(invocation.arguments[:1]):
        return Launch(invocation.arguments)
    return Launch(
        ["--extension", str(_EXTENSION), *invocation.arguments],
        {"CTXLS_EXTENSION_URL": routes.extension_url},
    )
