"""The HTTP APIs, and how to tell them by a request's path."""

from ctxls.dialects.endpoints.anthropic import AnthropicEndpoint
from ctxls.dialects.endpoints.endpoint import Endpoint, Operation
from ctxls.dialects.endpoints.gemini import GeminiEndpoint
from ctxls.dialects.endpoints.openai_chat import ChatEndpoint
from ctxls.dialects.endpoints.openai_responses import ResponsesEndpoint

ANTHROPIC, CHAT, RESPONSES = AnthropicEndpoint(), ChatEndpoint(), ResponsesEndpoint()
GEMINI = GeminiEndpoint()


def endpoint_at(path: str) -> tuple[Endpoint, Operation] | None:
    """Providers mount these APIs under prefixes of their own, so only the end counts."""
    # OpenAI's `/threads/ID/messages` is no model request.
    if "/threads/" not in path:
        for endpoint in (ANTHROPIC, CHAT, RESPONSES, GEMINI):
            for ending, operation in endpoint.operations.items():
                if path.rstrip("/").lower().endswith(ending):
                    return endpoint, operation
    return None
