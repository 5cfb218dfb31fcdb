"""OpenCode, which settles on an endpoint only as it sends a request.

Its providers come from several files, a catalogue and its logins, and can change while it runs. So
a plugin tells the gateway each address that OpenCode itself arrived at.
"""

import json
from pathlib import Path

from ctxls.agents.launch import (
    Invocation,
    Launch,
    Routes,
    UnservableError,
)

_PLUGIN = Path(__file__).with_name("plugin.ts")
_CONFIG = "OPENCODE_CONFIG_CONTENT"


def prepare(invocation: Invocation, routes: Routes) -> Launch:
    given = invocation.environment.get
    if invocation.has_option("--pure") or given("OPENCODE_PURE", "").lower() in ("1", "true"):
        raise UnservableError("In pure mode OpenCode loads no plugins, and ctxls needs one.")
    if invocation.has_option("--attach") or "attach" in invocation.arguments[:1]:
        raise UnservableError(
            "The server that OpenCode attaches to makes the requests. "
            "Start that one under ctxls: ctxls run -- opencode serve"
        )
    try:
        config = json.loads(given(_CONFIG) or "{}")
        config["plugin"] = [*config.get("plugin", []), _PLUGIN.as_uri()]
    except (ValueError, TypeError, AttributeError) as error:
        raise UnservableError(f"{_CONFIG} must be a JSON object, without comments.") from error
    routes.let_extension_add_routes()
    variables = {_CONFIG: json.dumps(config), "CTXLS_EXTENSION_URL": routes.extension_url}
    if invocation.readable:
        variables["CTXLS_READABLE_FOLDER"] = str(invocation.readable)
    return Launch(invocation.arguments, variables)
