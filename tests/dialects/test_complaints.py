"""Providers' whole errors, as they reach the gateway and as agents store them."""

# ruff: noqa: E501 - a provider's message stays on one line.
import json

import pytest

from ctxls.dialects.endpoints.complaints import complaint_in, read_complaint
from ctxls.dialects.endpoints.replies import ReplyReader
from ctxls.dialects.endpoints.table import ANTHROPIC, CHAT, RESPONSES

BOUND = (
    "messages.1.content.0: Invalid `signature` in `thinking` block. The block is bound to a "
    "different conversation. Remove the block, or set "
    '`thinking.block_binding.prefix_mismatch_behavior` to "drop_block". That setting requires the '
    "`thinking-binding-controls-2026-08-01` value in the `anthropic-beta` header."
)


def body(message, **fields):
    return json.dumps({"error": {"type": "invalid_request_error", "message": message, **fields}})


def routed(text):
    wrapper = {"message": "Provider returned error", "code": 400, "metadata": {"raw": text}}
    return json.dumps({"error": wrapper})


WRAPPERS = {
    "body": lambda message: (body(message), 400),
    "OpenRouter": lambda message: (routed(body(message)), 400),
    "OpenRouter, in a stream": lambda message: (routed(message), 200),
    "LiteLLM": lambda message: (body(f"BadRequestError: Exception - {body(message)} Sorry."), 400),
    "stored with its body": lambda message: (f"API Error: 400 {body(message)}", None),
    "stored with a status": lambda message: (f"API Error: 400 {message}", None),
    "stored by an SDK": lambda message: (f"400 {message}", None),
}


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_the_cause_is_found_in_any_wrapper(wrap):
    complaint = complaint_in(*wrap(BOUND))
    assert complaint.message.endswith(BOUND)
    assert (complaint.position, complaint.block) == (1, 0)
    assert complaint_in(*wrap("A maximum of 100 PDF pages may be provided.")).position is None
    assert complaint_in(*wrap("prompt is too long: 213462 tokens > 200000 maximum"))[-2:] == (
        213462,
        200000,
    )
    assert complaint_in(*wrap("max_tokens: 900000 > 64000, which is the maximum")) is None


@pytest.mark.parametrize(
    ("message", "tokens", "most"),
    [
        ("input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000", 190000, 200000),
        ("Your input exceeds the context window of this model.", None, None),
        ("This model's maximum context length is 8192 tokens. However, your messages resulted in 9001 tokens.", 9001, 8192),
        ("This model's maximum context length is 4097 tokens. However, you requested 5000 tokens (4000 in the messages, 1000 in the completion).", 4000, 4097),
        ("Input tokens exceed the configured limit of 272,000 tokens. Your messages resulted in 300,123 tokens.", 300123, 272000),
        ("Requested token count exceeds the model's maximum context length of 131072 tokens", None, 131072),
        ("ContextWindowExceededError: Context Window exceeded for given call.", None, None),
        ("Input length (265330) exceeds model's maximum context length (262144).", 265330, 262144),
        ("The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)", 1196265, 1048575),
        ("This model's maximum prompt length is 131072 but the request contains 537812 tokens", 537812, 131072),
        ("Please reduce the length of the messages or completion", None, None),
        ("This endpoint's maximum context length is 8000 tokens. However, you requested about 9000 tokens", 9000, 8000),
        ("Input length 9000 exceeds the maximum allowed input length of 8000 tokens.", 9000, 8000),
        ("The input (9000 tokens) is longer than the model's context length (8000 tokens).", 9000, 8000),
        ("request (4754 tokens) exceeds the available context size (2048 tokens), try increasing it", 4754, 2048),
        ("The number of tokens to keep from the initial prompt is greater than the context length", None, None),
        ("prompt token count of 9000 exceeds the limit of 8000", 9000, 8000),
        ("invalid params, context window exceeds limit (2013)", None, None),
        ("Your request exceeded model token limit: 8000 (requested: 9000)", 9000, 8000),
        ("Prompt has 9,000 tokens, but the configured context size is 8,000 tokens", 9000, 8000),
        ("Upstream request failed: decoded body exceeds 50331648 bytes", None, None),
        ("Prompt contains 9000 tokens and 0 draft tokens, too large for model with 8000 maximum context length", 9000, 8000),
        ("Prompt too long", None, None),
        ("Prompt exceeds max length", None, None),
        ("model_context_window_exceeded", None, None),
        ("Range of input length should be [1, 8000]", None, 8000),
        ("prompt too long; exceeded max context length by 100 tokens", None, None),
        ("Input is too long for requested model.", None, None),
        ("400 status code (no body)", None, None),
        ('github-copilot API error (413): {"message":"failed to parse request","code":""}', None, None),
        (body("Sorry.", code="context_length_exceeded"), None, None),
        (body("No.", type="exceed_context_size_error", code=500, n_prompt_tokens=1407, n_ctx=256), 1407, 256),
    ],
)  # fmt: skip
def test_an_overflow_is_known_in_every_wording(message, tokens, most):
    complaint = complaint_in(message)
    assert (complaint.is_overflow, complaint.tokens, complaint.most_tokens) == (True, tokens, most)


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("ThrottlingException: Too many tokens, please wait before trying again.", 400),
        ("Request too large for gpt-5 on tokens per minute: Limit 30000, Requested 40000.", 413),
        (body("Unexpected value(s) `x` for the `anthropic-beta` header."), 400),
        (body("Unsupported value.", param="temperature"), 400),
        (body("Unsupported parameter: 'max_tokens' is not supported with this model."), 400),
        (body("Internal server error", type="api_error"), 200),
        (body("Overloaded", type="overloaded_error"), 200),
        (f"API Error: 529 {body('Try later.')}", None),
        ("Connection error.", None),
        ("Request was aborted.", None),
    ],
)
def test_an_error_that_is_not_about_the_history_is_no_complaint(text, status):
    assert complaint_in(text, status) is None


def test_an_offset_counts_in_the_body_only_if_the_error_says_so():
    request = json.dumps({"messages": [{"content": "a" * 99}, {"content": "b" * 99}]}).encode()

    def position(message):
        return read_complaint(400, body(message).encode(), request, "messages").position

    assert position("The request body is not valid JSON: line 1 column 151 (char 150)") == 1
    assert position("unexpected end of data: line 1 column 151 (char 150)") is None


FAILED = {"type": "response.failed", "response": json.loads(body("input[0]: No."))}


@pytest.mark.parametrize(
    ("endpoint", "data"),
    [
        (RESPONSES, f"event: response.failed\ndata: {json.dumps(FAILED)}\n\n"),
        (RESPONSES, 'data: {"type": "error", "message": "No.", "param": "input[0]"}\n\n'),
        (ANTHROPIC, f"event: error\ndata: {body('messages.0: No.')}\n\n"),
        (CHAT, f"data: {routed(body('messages[0]: No.'))}\n\ndata: [DONE]\n\n"),
        (CHAT, 'error: {"code": 400, "message": "messages[0]: No."}\n\ndata: [DONE]\n\n'),
        (CHAT, routed(body("messages[0]: No."))),
    ],
)
def test_an_error_after_status_200_is_kept(endpoint, data):
    reader = ReplyReader(endpoint)
    assert reader.feed(data.encode(), is_last=True) is None
    assert read_complaint(200, reader.error, b"", endpoint.history_member).position == 0
