"""Makes Claude Code's transcripts without Claude Code, in the shape that it writes them.

transcript = ClaudeTranscript(project)  # In the store below this test's home.
transcript.prompt("Look.").call("ls", "a.txt").reply("One file.")
"""

import json
import os
import re
from pathlib import Path
from uuid import uuid4

from ctxls.agents.table import AGENTS
from support.commands import ctxls

MODEL = "claude-sonnet-4-5"


def opened(*reference):
    ran = ctxls("open", *reference)
    assert ran.status == 0, ran
    return Path(ran.out.removesuffix("\n"))


def written_back(*arguments):
    ran = ctxls("write-back", *arguments)
    assert ran.status == 0, ran
    return ran


def listed(*options):
    return ctxls("list", "--format", "json", *options).json


class ClaudeTranscript:
    def __init__(self, project, *, root=None, session=None, model=MODEL):
        self.project, self.id, self.model = project, session or str(uuid4()), model
        folder = (
            (root or Path.home() / ".claude")
            / "projects"
            / re.sub(r"[^A-Za-z0-9]", "-", str(project))
        )
        folder.mkdir(parents=True, exist_ok=True)
        self.path = folder / f"{self.id}.jsonl"
        self.leaf = None
        """The row that the next one follows. It stays as it is when ctxls adds a branch."""

    @property
    def rows(self):
        return [json.loads(line) for line in self.path.read_bytes().splitlines()]

    @property
    def messages(self):
        """What a resumed agent would send. `tests/agents` holds this to the real one."""
        store = AGENTS["claude"].store(os.environ)
        return [each.wire for each in store.read(store.recognise(self.path)).messages]

    @property
    def sent(self):
        return json.dumps(self.messages, ensure_ascii=False)

    def append(self, *rows):
        with self.path.open("a", encoding="utf-8") as file:
            file.writelines(f"{json.dumps(row)}\n" for row in rows)
        return self

    def add(self, kind, **fields):
        parent, self.leaf = self.leaf, str(uuid4())
        row = {"parentUuid": parent, "isSidechain": False, "type": kind, "uuid": self.leaf}
        place = {"cwd": str(self.project), "sessionId": self.id, "version": "2.1.0"}
        return self.append(row | place | {"timestamp": "2026-01-01T00:00:00.000Z"} | fields)

    def prompt(self, content, **fields):
        self.add("user", message={"role": "user", "content": content}, **fields)
        return self.append({"type": "last-prompt", "leafUuid": self.leaf, "sessionId": self.id})

    def reply(self, *blocks, tokens=0, **fields):
        message = {"id": f"msg_{uuid4().hex}", "type": "message", "role": "assistant"}
        message |= {"model": self.model, "usage": {"input_tokens": tokens, "output_tokens": 1}}
        for block in blocks:
            content = {"type": "text", "text": block} if isinstance(block, str) else block
            self.add("assistant", message=message | {"content": [content]}, **fields)
        return self

    def call(self, command, output, *, tokens=0):
        call = f"toolu_{uuid4().hex}"
        use = {"type": "tool_use", "id": call, "name": "Bash", "input": {"command": command}}
        result = {"type": "tool_result", "tool_use_id": call, "content": output}
        self.reply(use, tokens=tokens)
        message = {"role": "user", "content": [result]}
        return self.add("user", message=message, toolUseResult={"stdout": output, "stderr": ""})

    def refusal(self, message):
        error = {"type": "error", "error": {"type": "invalid_request_error", "message": message}}
        text = {"type": "text", "text": f"API Error: 400 {json.dumps(error)}"}
        reply = {"id": str(uuid4()), "role": "assistant", "model": "<synthetic>", "content": [text]}
        return self.add("assistant", message=reply, isApiErrorMessage=True)

    def compaction(self, summary):
        last, self.leaf = self.leaf, None
        self.add("system", subtype="compact_boundary", logicalParentUuid=last)
        return self.prompt(summary, isCompactSummary=True)

    def resume(self):
        """As an agent that loads the file again."""
        self.leaf = next(row["uuid"] for row in reversed(self.rows) if "uuid" in row)
        return self
