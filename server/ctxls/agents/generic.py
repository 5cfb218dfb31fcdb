"""Any other program, which is expected to use Anthropic's or OpenAI's SDK."""

from collections.abc import Mapping

from ctxls.agents.agent import Agent
from ctxls.agents.launch import Invocation, Launch, Routes
from ctxls.agents.sender import Sender

CONVERSATION_HEADER = "x-ctxls-conversation"
FORK_HEADER = "x-ctxls-forked-from"
ANTHROPIC_API = "https://api.anthropic.com"
OPENAI_API = "https://api.openai.com/v1"
_TOOL_SEARCH = "ENABLE_TOOL_SEARCH"

# The SDK's variable, the one that LangChain and LiteLLM read, and the SDK's default.
_ENDPOINTS = (
    ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE", ANTHROPIC_API),
    ("OPENAI_BASE_URL", "OPENAI_API_BASE", OPENAI_API),
)


def _prepare(invocation: Invocation, routes: Routes) -> Launch:
    given = invocation.environment.get
    variables = {}
    for name, older_name, default in _ENDPOINTS:
        variables[name] = routes.route(given(name) or given(older_name) or default)
        variables[older_name] = routes.route(given(older_name) or given(name) or default)
    # The program may be a wrapper of Claude Code, such as npx or its Agent SDK.
    upstream = given("ANTHROPIC_BASE_URL") or given("ANTHROPIC_API_BASE") or ANTHROPIC_API
    return Launch(invocation.arguments, variables | tool_search(upstream, invocation.environment))


def tool_search(upstream: str, environment: Mapping[str, str]) -> dict[str, str]:
    """It is on at Anthropic's own address. Behind another, every MCP schema may be sent."""
    would_be_on = upstream.rstrip("/") == ANTHROPIC_API and not environment.get(_TOOL_SEARCH)
    return {_TOOL_SEARCH: "true"} if would_be_on else {}


def _read_headers(headers: Mapping[str, str]) -> Sender | None:
    name = headers.get(CONVERSATION_HEADER)
    return Sender(None, name, forked_from=headers.get(FORK_HEADER)) if name else None


GENERIC = Agent("agent", "Agent", _prepare, read_headers=_read_headers)
