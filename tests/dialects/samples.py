"""For each dialect, invented messages of the shapes that its codec knows, and of some others."""

import base64

from pydantic import BaseModel, Field
from pydantic_ai import messages as ai

from ctxls.dialects.table import DIALECTS
from support.messages import PICTURE

PNG = base64.b64encode(PICTURE).decode()
PNG_URL = f"data:image/png;base64,{PNG}"
MARKER = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}


def text(words, kind="text", **more):
    return {"type": kind, "text": words, **more}


_IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PNG}}
ANTHROPIC = [
    {"role": "user", "content": "Plot the tides."},
    {"role": "system", "content": [text("Be brief.")], "output_config": {"effort": "low"}},
    {
        "role": "assistant",
        "content": [
            {"type": "thinking", "thinking": "Look it up.", "signature": "c2ln"},
            {"type": "redacted_thinking", "data": "b3BhcXVl"},
            {"type": "server_tool_use", "id": "srv1", "name": "web_search", "input": {"q": "tide"}},
            {"type": "web_search_tool_result", "tool_use_id": "srv1", "content": []},
            text("High at noon.", citations=[{"type": "char_location", "cited_text": "noon"}]),
            {"type": "tool_use", "id": "a", "name": "plot", "input": {"é": 1.0}, "caller": {}},
            {"type": "tool_use", "id": "b", "name": "ls", "input": {}, **MARKER},
        ],
    },
    {
        "role": "user",
        "content": [
            {"type": "tool_result", "tool_use_id": "a", "content": [text("Drawn."), _IMAGE]},
            {"type": "tool_result", "tool_use_id": "b", "content": "No.", "is_error": True},
            text("A reminder.", **MARKER),
            {"type": "image", "source": {"type": "url", "url": "https://example.com/a.png"}},
            {"type": "document", "title": "Tables", "source": {"type": "file", "file_id": "f"}},
            {"type": "hologram", "depth": 3},
        ],
    },
    {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", **MARKER}]},
    {"role": "user", "content": []},
    {"role": "assistant", "content": [text("")]},
]

_BLOB = {"inlineData": {"mimeType": "image/png", "data": PNG}}


def _response(name, response, **more):
    return {"functionResponse": {"name": name, "response": response, **more}}


GEMINI = [
    {"parts": [{"text": "Plot the tides."}]},
    {
        "role": "user",
        "parts": [
            {"text": "Like this."},
            {"inline_data": {"mime_type": "image/png", "data": PNG}},
            {"inlineData": {"mimeType": "application/pdf", "data": "JVBERg=="}},
            {"fileData": {"fileUri": "https://example.com/a.mp4"}, "videoMetadata": {"fps": 1}},
        ],
    },
    {
        "role": "model",
        "parts": [
            {"text": "Look it up.", "thought": True},
            {"toolCall": {"id": "srv1", "toolType": "GOOGLE_SEARCH_WEB", "args": {"q": "tide"}}},
            {"toolResponse": {"id": "srv1", "response": {}}},
            {"text": "High at noon."},
            {
                "functionCall": {"id": "a", "name": "plot", "args": {"é": 1.0}},
                "thoughtSignature": "c2ln",
            },
            {"functionCall": {"name": "ls"}},
            {"function_call": {"name": "gauge", "args": {}}},
        ],
    },
    {
        "role": "user",
        "parts": [
            _response("plot", {"output": "Drawn."}, id="a", parts=[dict(_BLOB)]),
            _response("ls", {"error": "No."}),
            _BLOB,
            {"function_response": {"name": "gauge", "response": {"height": 3.5, "unit": "m"}}},
            {"text": "A reminder."},
            {"hologram": {"depth": 3}},
        ],
    },
    {"role": "user", "parts": [_response("ls", {"name": "ls", "content": "a.png"}, id="c")]},
    {"role": "model", "parts": [{"text": "Done.", "thoughtSignature": "c2ln"}, {"text": ""}]},
    {"role": "model"},
]

OPENAI_CHAT = [
    {"role": "developer", "content": "Be brief."},
    {"role": "user", "content": "Plot the tides.", "name": "harbour"},
    {
        "role": "user",
        "content": [
            text("Like this.", **MARKER),
            {"type": "image_url", "image_url": {"url": PNG_URL, "detail": "low"}},
            {"type": "image_url", "image_url": {"url": "https://example.com/a.png"}},
            {"type": "file", "file": {"file_id": "f"}},
        ],
    },
    {
        "role": "assistant",
        "content": None,
        "reasoning_content": "Use the tool.",
        "tool_calls": [
            {"id": "a", "type": "function", "function": {"name": "plot", "arguments": '{"x":1}'}},
            {"id": "b", "type": "custom", "custom": {"name": "patch", "input": "*** Begin"}},
        ],
    },
    {"role": "tool", "tool_call_id": "a", "content": "Drawn."},
    {"role": "tool", "tool_call_id": "b", "content": [text("Patched.")]},
    {"role": "assistant", "content": "Done.", "refusal": None, "annotations": []},
    {"role": "assistant", "content": None, "refusal": "I cannot."},
]

OPENAI_RESPONSES = [
    {"type": "message", "role": "developer", "content": [text("Be brief.", "input_text")]},
    {"role": "user", "content": "Plot the tides."},
    {
        "role": "user",
        "content": [
            text("Like this.", "input_text"),
            {"type": "input_image", "image_url": PNG_URL, "detail": "low"},
            {"type": "input_file", "file_id": "f"},
        ],
    },
    {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "b3BhcXVl"},
    {"type": "function_call", "id": "fc_1", "call_id": "a", "name": "plot", "arguments": '{"x":1}'},
    {"type": "custom_tool_call", "call_id": "b", "name": "patch", "input": "*** Begin"},
    {"type": "function_call_output", "call_id": "a", "output": "Drawn."},
    {"type": "custom_tool_call_output", "call_id": "b", "output": [text("Patched.", "input_text")]},
    {"type": "web_search_call", "id": "ws_1", "action": {"type": "search", "query": "tide"}},
    {"type": "compaction", "encrypted_content": "b3BhcXVl"},
    {"id": "msg_0"},
    {
        "type": "message",
        "id": "msg_1",
        "role": "assistant",
        "phase": "final_answer",
        "content": [text("High at noon.", "output_text", annotations=[{"start_index": 8}])],
    },
]

PI = [
    {"role": "system", "content": "Be brief.", "toolsAdded": [{"name": "plot"}], "timestamp": 1},
    {"role": "user", "content": "Plot the tides.", "timestamp": 2},
    {
        "role": "assistant",
        "content": [
            {"type": "thinking", "thinking": "Use the tool.", "thinkingSignature": "c2ln"},
            text("Drawing."),
            {"type": "toolCall", "id": "a", "name": "plot", "arguments": {"x": 1}},
        ],
        "api": "anthropic-messages",
        "stopReason": "toolUse",
        "timestamp": 3,
    },
    {
        "role": "toolResult",
        "toolCallId": "a",
        "toolName": "plot",
        "content": [text("Drawn."), {"type": "image", "data": PNG, "mimeType": "image/png"}],
        "details": {"lines": 4},
        "isError": False,
        "timestamp": 4,
    },
    {"role": "assistant", "content": [], "stopReason": "aborted", "timestamp": 5},
    {"role": "bashExecution", "command": "ls", "output": "tides.png", "exitCode": 0},
    {"role": "compactionSummary", "summary": "We drew the tides.", "tokensBefore": 900},
    {"role": "custom", "customType": "hint", "content": "Mind the moon.", "display": True},
    {"role": "hologram", "depth": 3},
]


class Reading(BaseModel):
    height: float = Field(serialization_alias="heightInMetres")


_CHART = ai.BinaryImage(PICTURE, media_type="image/png")
PYDANTIC_AI_OBJECTS = [
    ai.ModelRequest(
        [
            ai.SystemPromptPart("Be brief."),
            ai.UserPromptPart("Plot the tides."),
            ai.UserPromptPart(
                [
                    ai.TextContent("Like this.", metadata={"by": "form"}),
                    ai.CachePoint(ttl="1h"),
                    _CHART,
                    ai.DocumentUrl("https://example.com/a.pdf"),
                ]
            ),
        ],
        instructions="Use metres.",
    ),
    ai.ModelResponse(
        [
            ai.ThinkingPart("Look it up.", signature="c2ln", provider_name="anthropic"),
            ai.NativeToolCallPart("web_search", {"q": "tide"}, "srv1", provider_name="anthropic"),
            ai.NativeToolReturnPart("web_search", [], "srv1", provider_name="anthropic"),
            ai.TextPart(
                "High at noon.", provider_name="anthropic", provider_details={"citations": []}
            ),
            ai.FilePart(_CHART),
            ai.ToolCallPart("plot", {"x": 1}, "a"),
            ai.ToolCallPart("read", '{"y":2}', "b"),
            ai.ToolCallPart("ls", None, "c"),
        ],
        provider_name="anthropic",
        provider_details={"container_id": "container_1"},
    ),
    ai.ModelRequest(
        [
            ai.ToolReturnPart(
                "plot", ["Drawn.", _CHART, ai.ImageUrl("https://example.com/a.png")], "a"
            ),
            ai.ToolAvailabilityDeltaPart(tools_added=["zoom"]),
            ai.ToolReturnPart("read", Reading(height=3.5), "b", metadata={"source": "gauge"}),
            ai.ToolReturnPart("ls", "No.", "c", outcome="denied"),
            ai.UserPromptPart([ai.CachePoint()]),
        ]
    ),
    ai.ModelResponse([ai.CompactionPart("We drew the tides.")]),
    ai.ModelRequest([]),
]

SAMPLES = {
    "anthropic": ANTHROPIC,
    "gemini": GEMINI,
    "openai-chat": OPENAI_CHAT,
    "openai-responses": OPENAI_RESPONSES,
    "pi": PI,
    "pydantic-ai": DIALECTS["pydantic-ai"].to_wire(PYDANTIC_AI_OBJECTS),
}
