"""Pi, which keeps its own connection to any provider, and asks the gateway from an extension."""

from ctxls.gateway.launch.agent import EXTENSIONS, Agent, Invocation, Launch, Routes

# These ask no model, and refuse `--extension`.
_SUBCOMMANDS = {"auth", "config", "install", "list", "mcp", "remove", "uninstall", "update"}


def _prepare(invocation: Invocation, routes: Routes) -> Launch:
    if _SUBCOMMANDS.intersection(invocation.arguments[:1]):
        return Launch(invocation.arguments)
    return Launch(
        ["--extension", str(EXTENSIONS / "pi.ts"), *invocation.arguments],
        {"CTXLS_EXTENSION_URL": routes.extension_url},
    )


PI = Agent(_prepare, resume_options=["--session"])
