"""What Gemini CLI's requests say of themselves. They hold no conversation ID: see `namer`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from ctxls.agents.sender import Purpose, Sender

if TYPE_CHECKING:
    from ctxls.dialects.endpoints.endpoint import Prompt


def read_headers(headers: Mapping[str, str]) -> Sender | None:
    client = headers.get("user-agent", "")
    # In VS Code's terminal it goes by another name.
    is_own = client.startswith("GeminiCLI") or "proxy_client=geminicli" in client
    return Sender("gemini") if is_own else None


def evident_purpose(prompt: "Prompt") -> Purpose:
    """Only a turn declares functions. A web search has a tool too, but one of Google's own."""
    if any("name" in tool or "functionDeclarations" in tool for tool in prompt.tools):
        return Purpose.TURN
    is_summary = not prompt.tools and "<state_snapshot>" in (prompt.instructions or "")
    return Purpose.COMPACTION if is_summary else Purpose.SIDE
