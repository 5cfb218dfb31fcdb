"""What the provider receives, and what a script can make it answer."""

import gzip
import json
import sys
import threading
from dataclasses import dataclass, field
from email.message import Message
from functools import cached_property
from urllib.parse import urlsplit
from uuid import uuid4

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

DECOMPRESSORS = {"gzip": gzip.decompress, "zstd": zstd.decompress, "identity": bytes}
DIALECTS = {
    "/messages": "anthropic",
    "/messages/count_tokens": "anthropic",
    ":generateContent": "gemini",
    ":streamGenerateContent": "gemini",
    ":countTokens": "gemini",
    "/chat/completions": "openai-chat",
    "/responses": "openai-responses",
    "/responses/compact": "openai-responses",
}


def new_id(prefix):
    return f"{prefix}_{uuid4().hex[:24]}"


def wants_thinking_back(request):
    """DeepSeek and Kimi, in any wire format."""
    return request.body["model"].startswith(("deepseek", "kimi"))


class RefusalError(Exception):
    """With status 200 it comes inside a stream."""

    def __init__(self, rule, message, *, param=None, status=400):
        super().__init__(f"{rule}: {message}")
        self.rule, self.message, self.param, self.status = rule, message, param, status


@dataclass
class Call:
    name: str
    arguments: dict | str  # A string makes a Responses `custom_tool_call`.
    id: str | None = None


@dataclass
class Reply:
    text: str = ""
    calls: list[Call] = field(default_factory=list)
    thinking: str | None = None
    compaction: str | None = None  # The summary in a block that opens an Anthropic reply.
    declined: str | None = None  # The thinking of a model that Anthropic fell back from.
    input_tokens: int | None = None  # By default, a quarter of the body's bytes.
    headers: dict[str, str] = field(default_factory=dict)
    hold: threading.Event | None = None  # Nothing is sent until this is set.
    stall: threading.Event | None = None  # A stream stops after its first event until this is set.


@dataclass
class Failure:
    """An error in the provider's shape, such as a rate limit."""

    status: int
    message: str
    headers: dict[str, str] = field(default_factory=dict)


@dataclass
class Request:
    method: str
    path: str  # With its query.
    headers: Message
    raw: bytes = field(repr=False)  # As it arrived, compressed or not.
    refusal: RefusalError | None = None
    response: bytes = field(default=b"", repr=False)  # The body sent back so far.
    hung_up: threading.Event = field(default_factory=threading.Event, repr=False)

    @property
    def route(self):
        return urlsplit(self.path).path

    @property
    def dialect(self):
        found = (name for ending, name in DIALECTS.items() if self.route.endswith(ending))
        return next(found, None) if self.method == "POST" else None

    @cached_property
    def text(self):
        return DECOMPRESSORS[self.headers.get("content-encoding", "identity")](self.raw).decode()

    @cached_property
    def body(self):
        return json.loads(self.text)

    @property
    def messages(self):
        if self.dialect == "gemini":
            return self.body.get("request", self.body)["contents"]
        history = self.body["input" if self.dialect == "openai-responses" else "messages"]
        return [{"role": "user", "content": history}] if isinstance(history, str) else history
