"""A small agent that talks to a gateway over HTTP, in any of the wire formats."""

import json
import os
from pathlib import Path

from ctxls.core.parts import Call, Result, Segment, Text
from ctxls.dialects.table import DIALECTS
from support.files import read
from support.gateway import answer_of, eventually, start_request

PATHS = {
    "anthropic": "/v1/messages",
    "gemini": "/v1beta/models/gemini-3-pro:generateContent",
    "openai-chat": "/v1/chat/completions",
    "openai-responses": "/v1/responses",
}


def live_files():
    return sorted(Path(os.environ["CTXLS_STATE_DIR"]).glob("conversations/*/clm/context.txt"))


def file_with(*texts):
    """Waits for it, since a file is written while its request travels."""
    return eventually(
        lambda: next((p for p in live_files() if all(text in read(p) for text in texts)), None)
    )


class Chat:
    def __init__(self, base, dialect="anthropic", name=None, history=(), **members):
        self.url, self.dialect, self.history = base + PATHS[dialect], DIALECTS[dialect], [*history]
        self.headers = {"x-ctxls-conversation": name} if name else {}
        self.members = {"model": "claude-opus-5-5"} | members

    @property
    def body(self):
        if self.dialect.name == "gemini":
            return {"contents": self.history}
        member = "input" if self.dialect.name == "openai-responses" else "messages"
        return self.members | {member: self.history}

    def add(self, text):
        self.history.append(self.dialect.encode([Segment("user", (Text(text),))]))

    def start(self, text=None):
        if text:
            self.add(text)
        return start_request(self.url, self.body, self.headers)

    def finish(self, connection, output="It ran."):
        """Takes the reply into the history, and answers its calls."""
        answer = answer_of(connection)
        if answer.status != 200:
            return answer
        reply = answer.json
        messages = reply.get("output") or [
            reply["choices"][0]["message"]
            if "choices" in reply
            else reply["candidates"][0]["content"]
            if "candidates" in reply
            else {"role": "assistant", "content": reply["content"]}
        ]
        self.history += messages
        parts = (p for m in messages for each in self.dialect.decode(m) for p in each.parts)
        calls = [part for part in parts if isinstance(part, Call)]
        results = [Segment("tool", (Result(c.id, answers=c), Text(output))) for c in calls]
        groups = [results] if self.dialect.name == "gemini" else [[each] for each in results]
        self.history += [self.dialect.encode(group) for group in groups if group]
        return answer

    def say(self, text=None, output="It ran."):
        return self.finish(self.start(text), output)

    def branch(self, name=None):
        other = Chat(
            "", self.dialect.name, name, json.loads(json.dumps(self.history)), **self.members
        )
        other.url = self.url
        return other
