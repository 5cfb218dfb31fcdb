"""What Gemini CLI's requests say of themselves. They hold no conversation ID: see `namer`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from ctxls.agents.sender import Purpose, Sender

if TYPE_CHECKING:
    from ctxls.dialects.endpoints.body import RawMessage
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


def as_in_a_turn(item: "RawMessage") -> "RawMessage":
    """A request for a summary, or for the choice of a model, has each call's ID as it is stored."""
    from ctxls.agents.gemini.call_ids import as_sent
    from ctxls.agents.members import objects_at
    from ctxls.dialects.endpoints.body import decoded, to_json

    if isinstance(item, bytes) and b"__" not in item:
        return item
    message = decoded(item)
    parts = objects_at(message, "parts")
    sent = list(map(as_sent, parts))
    return item if sent == parts else to_json(message | {"parts": sent})
