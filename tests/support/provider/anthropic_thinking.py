"""Signs thinking with a hash of what came before it, and checks it when it comes back.

A signature has three fields: hashes of the thinking's own text, of all that preceded it except
thinking, and of the signature before it. The last lets thinking be removed from the start or the
end of a history, but not from the middle.
"""

import hashlib
import json
from itertools import pairwise

from .anthropic_rules import blocks_of, version_of
from .exchange import RefusalError, wants_thinking_back

BINDING_BETA = "thinking-binding-controls-2026-08-01"
# Claude Code reports its version in a system block, which is not part of the prompt.
ATTRIBUTION = "x-anthropic-billing-header:"


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def comparable(block):
    """Without the differences that the model never sees."""
    kept = {key: value for key, value in block.items() if key != "cache_control"}
    if kept.get("type") == "tool_result":
        kept["content"] = [comparable(each) for each in blocks_of(kept.get("content") or [])]
        kept["is_error"] = bool(kept.get("is_error"))
    return {key: value for key, value in kept.items() if value is not None}


class Prefix:
    """A running hash of a request."""

    def __init__(self, body):
        self._hash = hashlib.sha256()
        self.last_signature = ""
        for block in blocks_of(body.get("system") or []):
            if not block["text"].startswith(ATTRIBUTION):
                self.add("instructions", block)
        for tool in body.get("tools") or []:
            if not tool.get("defer_loading"):
                self.add("tool", tool)

    def add(self, role, block):
        self._hash.update(json.dumps([role, comparable(block)], sort_keys=True).encode())

    def sign(self, thinking):
        return f"{digest(thinking)}.{self._hash.hexdigest()[:16]}.{digest(self.last_signature)}"

    def matches(self, block):
        _, before, previous = block["signature"].split(".")
        _, before_now, previous_now = self.sign("").split(".")
        return before == before_now and (not self.last_signature or previous == previous_now)


def binds(model):
    version = version_of(model)
    return version is None or version >= (5, 1)


def drops_stale_blocks(request):
    thinking = request.body.get("thinking") or {}
    return (
        thinking.get("type") == "adaptive"
        and thinking.get("block_binding", {}).get("prefix_mismatch_behavior") == "drop_block"
        and BINDING_BETA in request.headers.get("anthropic-beta", "")
    )


def check(request):
    """Returns the prefix that new thinking is signed with."""
    prefix, is_bound = Prefix(request.body), binds(request.body["model"])
    if wants_thinking_back(request):
        check_passed_back(request.messages)
        return prefix
    start = max((i for i, each in enumerate(request.messages) if compacts(each)), default=0)
    for i, message in enumerate(request.messages[start:], start):
        check_fallbacks(blocks_of(message["content"]), f"messages.{i}")
        for j, block in enumerate(blocks_of(message["content"])):
            if block["type"] == "thinking":
                place = f"messages.{i}.content.{j}"
                check_signature(block, place)
                if not is_bound or prefix.matches(block):
                    prefix.last_signature = block["signature"]
                elif not drops_stale_blocks(request):
                    raise stale(place)
            elif block["type"] not in ("redacted_thinking", "fallback"):
                prefix.add(message["role"], block)
    return prefix


def compacts(message):
    return any(b["type"] == "compaction" and b["content"] for b in blocks_of(message["content"]))


def check_fallbacks(blocks, place):
    """This provider makes two thinking blocks in one reply only around a fallback."""
    if any(one["type"] == other["type"] == "thinking" for one, other in pairwise(blocks)):
        raise RefusalError("lost-fallback", f"{place}: `thinking` blocks cannot be modified.")


def check_passed_back(messages):
    for message in messages:
        kinds = {block["type"] for block in blocks_of(message["content"])}
        if "tool_use" in kinds and "thinking" not in kinds:
            text = "The `content[].thinking` in the thinking mode must be passed back to the API."
            raise RefusalError("missing-thinking", text)


def check_signature(block, place):
    if "signature" not in block:
        raise RefusalError("unsigned-thinking", f"{place}.thinking.signature: Field required")
    fields = block["signature"].split(".")
    if len(fields) != 3 or fields[0] != digest(block["thinking"]):
        text = f"{place}: Invalid `signature` in `thinking` block"
        raise RefusalError("unsigned-thinking", text)


def stale(place):
    return RefusalError(
        "stale-thinking",
        f"{place}: Invalid `signature` in `thinking` block. The block is bound to a different "
        "conversation. Remove the block, or set `thinking.block_binding.prefix_mismatch_behavior` "
        'to "drop_block".',
    )


def check_open_loop(request, calls_after_thinking):
    """An older model, with thinking enabled, wants the thinking of the calls being answered."""
    if binds(request.body["model"]) or request.body.get("thinking", {}).get("type") != "enabled":
        return
    replies = [(i, each) for i, each in enumerate(request.messages) if each["role"] == "assistant"]
    for i, message in replies[-1:]:
        blocks = blocks_of(message["content"])
        had_thinking = any(block.get("id") in calls_after_thinking for block in blocks)
        if had_thinking and blocks[0]["type"] not in ("thinking", "redacted_thinking"):
            raise RefusalError(
                "missing-thinking",
                f"messages.{i}.content.0.type: Expected `thinking` or `redacted_thinking`, but "
                f"found `{blocks[0]['type']}`. When `thinking` is enabled, a final `assistant` "
                "message must start with a thinking block.",
            )
