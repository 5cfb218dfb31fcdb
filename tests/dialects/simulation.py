"""An agent of any dialect, whose requests go to the strict provider's rules without HTTP.

It repeats itself wherever it can. It also knows which of two equal messages is which, and the
engine does not: each has a serial number, which is new unless the same message once followed the
same one before.
"""

import json
from dataclasses import dataclass, replace
from email.message import Message
from itertools import count, takewhile

from ctxls.core.parts import Result, Segment, Text, Thinking
from ctxls.dialects.table import DIALECTS
from support import provider
from support.provider.anthropic_api import Messages
from support.provider.chat_api import ChatCompletions
from support.provider.gemini_api import GenerateContent
from support.provider.responses_api import Responses

MODEL = "claude-opus-5-5"
MARKER = {"cache_control": {"type": "ephemeral"}}
# The two frameworks stand in front of Anthropic's API.
FROM_CLAUDE = {"pi": {"api": "anthropic-messages"}, "pydantic-ai": {"provider_name": "anthropic"}}
APIS = {
    "anthropic": (Messages, "/messages", "messages"),
    "gemini": (GenerateContent, ":generateContent", "contents"),
    "openai-chat": (ChatCompletions, "/chat/completions", "messages"),
    "openai-responses": (Responses, "/responses", "input"),
}


@dataclass(frozen=True)
class Entry:
    serial: int
    message: dict


def write(dialect, segments):
    """Groups segments into messages."""
    groups = []
    for segment in (piece for each in segments for piece in dialect.split(each)):
        if groups and dialect.share_message(groups[-1][-1], segment):
            groups[-1].append(segment)
        else:
            groups.append([segment])
    return [dialect.encode(group) for group in groups]


def translated(messages, source, target):
    if source is target:
        return list(messages)
    segments = (segment for message in messages for segment in source.decode(message))
    bare = [
        Segment(each.role, tuple(replace(part, source=None, cache=None) for part in each.parts))
        for each in segments
    ]
    return write(target, bare)


class Agent:
    def __init__(self, name, random):
        self.dialect, self.random = DIALECTS[name], random
        self.api_name = name if name in APIS else "anthropic"
        self.binds_thinking = self.api_name == "anthropic"
        self.api = APIS[self.api_name][0]()
        self.entries, self.branches = [], []
        self._serials, self._numbers = {}, count(1)
        self._synced = set()

    def history(self):
        """Fresh objects each time. As Claude Code does, it marks the last block for the cache."""
        self._synced.update(entry.serial for entry in self.entries)
        messages = json.loads(json.dumps([entry.message for entry in self.entries]))
        if self.dialect.name == "anthropic":
            last = messages[-1]
            if isinstance(last["content"], str):
                last["content"] = [{"type": "text", "text": last["content"]}]
            last["content"][-1] |= MARKER
        return messages

    @property
    def awaits_prompt(self):
        return not self.entries or self._segments(self.entries[-1])[-1].role == "assistant"

    def prompt(self):
        self._add_segments([Segment("user", (Text(self.random.choice(["yes", "yes", "go on"])),))])

    def send(self, messages):
        """Raises the provider's refusal. Returns the request as the provider saw it."""
        _, path, field = APIS[self.api_name]
        body = {"model": MODEL, field: translated(messages, self.dialect, DIALECTS[self.api_name])}
        request = provider.Request("POST", path, Message(), json.dumps(body).encode())
        self.api.check(request)
        return request

    def take_reply(self, request):
        """Runs the reply's tools too. Returns the reply's messages and its thinking."""
        number, choose = next(self._numbers), self.random.choice
        calls = [
            provider.Call("bash", {"command": "ls"}, f"call_{number}_{index}")
            for index in range(choose([0, 0, 1, 1, 2]))
        ]
        text = choose(["Done.", "Done.", ""] if calls else ["Done."])
        reply = provider.Reply(text, calls, choose([None, f"Thought {number}."]))
        messages = self._messages_of(self.api.answer(request, reply, 100))
        start = len(self.entries)
        for message in messages:
            self._add(message)
        messages = [entry.message for entry in self.entries[start:]]
        results = [
            Segment("tool", (Result(call.id, "bash"), Text(choose(["ok", "ok", "no"]))))
            for call in calls
        ]
        self._add_segments(results)
        return messages, reply.thinking

    def rewind(self):
        """To just before a prompt, or to just after it for another reply."""
        if not self.entries:
            return
        self._leave_branch()
        end = self.random.choice(self._starts_of("user")) + self.random.choice([0, 1])
        self.entries = self.entries[:end]

    def switch_branch(self):
        if self.branches:
            self._leave_branch()
            self.entries = self.random.choice(self.branches[:-1])

    def compact(self):
        """Keeps the turns from some prompt on, or none. Bound thinking cannot be kept."""
        self._leave_branch()
        kept = self.entries[self.random.choice([*self._starts_of("user")[1:], len(self.entries)]) :]
        self.entries = []
        self._add_segments([Segment("user", (Text(f"Summary {next(self._numbers)}."),))])
        for entry in kept:
            message = self._without_thinking(entry) if self.binds_thinking else entry.message
            self._serials[self._key(message)] = entry.serial
            self.entries = [*self.entries, Entry(entry.serial, message)]
        if not kept:
            # The last prompt's words would be just what an agent sends that has kept that prompt.
            self._add_segments([Segment("user", (Text(f"Now task {next(self._numbers)}."),))])

    def _leave_branch(self):
        """Without a reply that was never synced: nothing could tell which request it answered."""
        self.branches.append(
            list(takewhile(lambda each: each.serial in self._synced, self.entries))
        )

    def _messages_of(self, answer):
        if self.api_name == "gemini":
            return [answer["candidates"][0]["content"]]
        if self.api_name == "openai-chat":
            return [answer["choices"][0]["message"]]
        if self.api_name == "openai-responses":
            return answer["output"]
        message = {"role": "assistant", "content": answer["content"]}
        messages = translated([message], DIALECTS["anthropic"], self.dialect)
        return [each | FROM_CLAUDE.get(self.dialect.name, {}) for each in messages]

    def _add_segments(self, segments):
        for message in write(self.dialect, segments):
            self._add(message)

    def _add(self, message):
        if self.dialect.name == "pi":
            message = message | {"timestamp": next(self._numbers)}
        serial = self._serials.setdefault(self._key(message), next(self._numbers))
        self.entries = [*self.entries, Entry(serial, message)]

    def _key(self, message):
        return tuple(entry.serial for entry in self.entries), json.dumps(message)

    def _segments(self, entry):
        return self.dialect.decode(entry.message)

    def _starts_of(self, role):
        return [i for i, entry in enumerate(self.entries) if self._segments(entry)[0].role == role]

    def _without_thinking(self, entry):
        segments = [
            replace(each, parts=tuple(p for p in each.parts if not isinstance(p, Thinking)))
            for each in self._segments(entry)
        ]
        return self.dialect.encode(segments)
