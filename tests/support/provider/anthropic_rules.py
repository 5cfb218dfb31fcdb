"""What Anthropic's Messages API refuses, thinking aside."""

import base64
import json
import re
from itertools import groupby

from . import images
from .exchange import RefusalError

MEGABYTE = 1024 * 1024
ESCAPE = re.compile(
    r"\\(?:ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(?P<half>ud[89a-f][0-9a-f]{2})|.)", re.IGNORECASE
)


def version_of(model):
    """Such as (4, 5). An unknown model has none, and is held to every rule."""
    found = re.match(r"claude-(?:[a-z]+-)?(\d)(?:-(\d)(?!\d))?", model)
    return (int(found[1]), int(found[2] or 0)) if found else None


def blocks_of(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def check(request):
    if len(request.raw) > 32 * MEGABYTE:
        raise RefusalError("oversized-request", "Request exceeds the maximum size", status=413)
    check_characters(request.text)
    messages, version = request.messages, version_of(request.body["model"])
    check_messages(messages)
    check_system_messages(messages)
    placed = [
        (message["role"], f"messages.{i}.content.{j}", block)
        for i, message in enumerate(messages)
        for j, block in enumerate(blocks_of(message["content"]))
    ]
    every_block = list(with_nested(placed))
    check_blocks(placed, every_block)
    check_attachments(request.body, every_block)
    check_pairs(placed)
    check_images(every_block, most=600 if version and version >= (4, 6) else 100)
    check_cache_markers(request.body, every_block)
    takes_prefill = (version and version < (4, 6)) or request.route.endswith("count_tokens")
    if messages[-1]["role"] == "assistant" and not takes_prefill:
        raise RefusalError(
            "assistant-last",
            "This model does not support assistant message prefill. "
            "The conversation must end with a user message.",
        )


def with_nested(placed):
    for _, place, block in placed:
        yield place, block
        if block["type"] == "tool_result" and isinstance(block.get("content"), list):
            for k, inner in enumerate(block["content"]):
                yield f"{place}.tool_result.content.{k}", inner


def check_characters(text):
    for escape in ESCAPE.finditer(text):
        if escape["half"]:
            missing = "low" if escape["half"][2].lower() in "89ab" else "high"
            error = json.JSONDecodeError(f"no {missing} surrogate in string", text, escape.end())
            raise RefusalError("broken-character", f"The request body is not valid JSON: {error}")


def check_messages(messages):
    if not messages:
        raise RefusalError("malformed", "messages: at least one message is required")
    for i, message in enumerate(messages):
        if message["role"] not in ("user", "assistant", "system"):
            raise RefusalError("malformed", f'messages: Unexpected role "{message["role"]}".')
        # A system message may carry nothing but settings of its own.
        if not message["content"] and message["role"] != "system":
            raise RefusalError(
                "blank-text",
                f"messages.{i}: all messages must have non-empty content "
                "except for the optional final assistant message",
            )


def check_system_messages(messages):
    """Neighbouring ones count as one. One that carries only settings may stand anywhere."""
    spoken = [(i, m["role"]) for i, m in enumerate(messages) if m["content"]]
    for at, (i, role) in enumerate(spoken):
        if role != "system":
            continue
        before = next((r for _, r in reversed(spoken[:at]) if r != "system"), None)
        after = next((r for _, r in spoken[at:] if r != "system"), "assistant")
        if before != "user":
            text = f"messages.{i}: role 'system' must follow a 'user' message"
            raise RefusalError("misplaced-system-message", text)
        if after != "assistant":
            text = (
                f"messages.{i}: role 'system' must precede an 'assistant' message or end the array"
            )
            raise RefusalError("misplaced-system-message", text)


def check_blocks(placed, every_block):
    owners = {"tool_use": "assistant", "thinking": "assistant", "tool_result": "user"}
    for role, place, block in placed:
        kind = block["type"]
        if owners.get(kind, role) != role:
            text = f"{place}: `{kind}` blocks can only be in `{owners[kind]}` messages"
            raise RefusalError("malformed", text)
        if kind == "tool_use" and not isinstance(block["input"], dict):
            text = f"{place}.tool_use.input: Input should be a valid dictionary"
            raise RefusalError("malformed", text)
    call_ids = set()
    for place, block in every_block:
        if block["type"] == "text" and not block["text"].strip():
            demand = "contain non-whitespace text" if block["text"] else "be non-empty"
            raise RefusalError("blank-text", f"{place}: text content blocks must {demand}")
        if block["type"] == "tool_use":
            if not re.fullmatch(r"[a-zA-Z0-9_-]+", block["id"]):
                text = f"{place}.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'"
                raise RefusalError("duplicate-call-id", text)
            if block["id"] in call_ids:
                raise RefusalError("duplicate-call-id", f"{place}: `tool_use` ids must be unique")
            call_ids.add(block["id"])
            if len(block["name"]) > 200:
                text = f"{place}.tool_use.name: String should have at most 200 characters"
                raise RefusalError("overlong-name", text)


def check_attachments(body, every_block):
    tools = {tool.get("name") for tool in body.get("tools") or []}
    for _, block in every_block:
        if block["type"] == "tool_reference" and block["tool_name"] not in tools:
            text = f"Tool reference '{block['tool_name']}' not found in available tools"
            raise RefusalError("missing-tool", text)
        if block["type"] == "document" and block["source"]["type"] == "base64":
            pages = re.search(rb"/Count (\d+)", base64.b64decode(block["source"]["data"]))
            if pages and int(pages[1]) > 100:
                raise RefusalError("long-pdf", "A maximum of 100 PDF pages may be provided.")


def check_pairs(placed):
    """Neighbouring messages of one role count as one turn, as they do for the provider."""
    calls, running = {}, set()
    for _, group in groupby(placed, key=lambda each: each[0]):
        turn = [(place, block) for _, place, block in group]
        check_answers(calls, turn, running)
        calls = {block["id"]: place for place, block in turn if block["type"] == "tool_use"}
    check_answers(calls, [], running)


def check_answers(calls, turn, running):
    answered, follows_other_block = set(), False
    for place, block in turn:
        if block["type"] != "tool_result":
            follows_other_block = True
            continue
        call_id = block["tool_use_id"]
        is_update = call_id in running
        (running.add if block.get("status") == "running" else running.discard)(call_id)
        if is_update:
            continue
        if call_id not in calls:
            raise RefusalError(
                "result-without-call",
                f"{place}: unexpected `tool_use_id` found in `tool_result` blocks: {call_id}. Each "
                "`tool_result` block must have a corresponding `tool_use` block in the previous "
                "message.",
            )
        if call_id in answered:
            raise RefusalError(
                "result-without-call",
                f"{place}: each tool_use must have a single result. "
                f"Found multiple `tool_result` blocks with id: {call_id}",
            )
        if follows_other_block:
            raise unanswered("misplaced-result", calls, [call_id])
        answered.add(call_id)
    if missing := [call_id for call_id in calls if call_id not in answered]:
        raise unanswered("unanswered-call", calls, missing)


def unanswered(rule, calls, call_ids):
    return RefusalError(
        rule,
        f"{calls[call_ids[0]].partition('.content')[0]}: `tool_use` ids were found without "
        f"`tool_result` blocks immediately after: {', '.join(call_ids)}. Each `tool_use` block "
        "must have a corresponding `tool_result` block in the next message.",
    )


def check_images(every_block, most):
    sources = [(place, block["source"]) for place, block in every_block if block["type"] == "image"]
    if len(sources) > most:
        text = f"too much media: 0 document pages + {len(sources)} images > {most}"
        raise RefusalError("oversized-request", text)
    longest, when = (2000, " for many-image requests") if len(sources) > 20 else (8000, "")
    for place, source in sources:
        if source["type"] != "base64":
            continue
        at, size = f"{place}.image.source.base64", len(source["data"])
        if size > 10 * MEGABYTE:
            text = f"{at}: image exceeds 10 MB maximum: {size} bytes > {10 * MEGABYTE} bytes"
            raise RefusalError("oversized-image", text)
        measured = images.measure(source["data"])
        if measured is None:
            raise RefusalError("unreadable-image", "Could not process image")
        if measured[0] != source["media_type"]:
            text = f"{at}.data: Image does not match the provided media type {source['media_type']}"
            raise RefusalError("unreadable-image", text)
        if measured[1] > longest:
            raise RefusalError(
                "oversized-image",
                f"{at}.data: At least one of the image dimensions exceed max allowed size{when}: "
                f"{longest} pixels",
            )


def check_cache_markers(body, every_block):
    for place, block in every_block:
        if block["type"] in ("thinking", "redacted_thinking") and "cache_control" in block:
            text = f"{place}.{block['type']}.cache_control: Extra inputs are not permitted"
            raise RefusalError("malformed", text)
    fixed = [*blocks_of(body.get("system") or []), *(body.get("tools") or [])]
    found = sum(bool(each.get("cache_control")) for each in [*fixed, *dict(every_block).values()])
    if found > 4:
        text = f"A maximum of 4 blocks with cache_control may be provided. Found {found}."
        raise RefusalError("malformed", text)
