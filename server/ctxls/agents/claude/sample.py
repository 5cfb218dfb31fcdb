"""A transcript for the demo, which a model's refusal has ended."""

from collections.abc import Iterator, Sequence
from uuid import uuid4

from ctxls.agents.claude.messages import blocks_in, text_block
from ctxls.agents.claude.new_branch import linked
from ctxls.agents.jsonl import Row
from ctxls.core.parts import WireMessage

_MODEL = "claude-sonnet-4-5"


def sample_rows(messages: Sequence[WireMessage], project: str, refusal: str) -> list[Row]:
    """`messages` are in the `anthropic` dialect."""
    error = {"role": "assistant", "model": "<synthetic>", "content": [text_block(refusal)]}
    last = {"type": "assistant", "message": error, "isApiErrorMessage": True, "apiErrorStatus": 400}
    rows = [*(row for message in messages for row in _rows_of(message)), last]
    return linked(rows, {"isSidechain": False, "cwd": project}, str(uuid4()), {})


def _rows_of(message: WireMessage) -> Iterator[Row]:
    if message["role"] == "user":
        yield {"type": "user", "message": message}
        return
    usage = {"input_tokens": 0, "output_tokens": 0}
    reply = {"id": f"msg_{uuid4().hex}", "type": "message", "model": _MODEL, "usage": usage}
    for block in blocks_in(message["content"]):
        yield {"type": "assistant", "message": {**message, **reply, "content": [block]}}
