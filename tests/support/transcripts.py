"""Makes an agent's transcripts without the agent, in the shape that it writes them.

transcript = ClaudeTranscript(project)  # In the store below this test's home.
transcript.prompt("Look.").call("ls", "a.txt").reply("One file.")
"""

import hashlib
import json
import os
import re
from datetime import UTC, datetime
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


class GeminiTranscript:
    """An older release wrote one JSON object, in a folder that a hash of the project named."""

    def __init__(self, project, *, is_old=False):
        self.id, self._is_old, self._records = str(uuid4()), is_old, []
        digest = hashlib.sha256(os.fsencode(project)).hexdigest()
        folder = Path.home() / ".gemini" / "tmp" / (digest if is_old else "my-s-ance")
        name = f"session-2026-01-01T00-00-{self.id[:8]}.{'json' if is_old else 'jsonl'}"
        self.path = folder / "chats" / name
        self.path.parent.mkdir(parents=True, exist_ok=True)
        now = datetime.now(UTC).isoformat()
        self._header = {"sessionId": self.id, "projectHash": digest}
        self._header |= {"startTime": now, "lastUpdated": now}
        if not is_old:
            (folder / ".project_root").write_bytes(os.fsencode(project))
            self.append(self._header)

    @property
    def sent(self):
        """What a resumed agent would send. `tests/agents` holds this to the real one."""
        store = AGENTS["gemini"].store(os.environ)
        messages = store.read(store.recognise(self.path)).messages
        return json.dumps([each.wire for each in messages], ensure_ascii=False)

    def append(self, *rows):
        with self.path.open("a", encoding="utf-8") as file:
            file.writelines(f"{json.dumps(row)}\n" for row in rows)
        return self

    def add(self, kind, content, **fields):
        self.last = {"id": str(uuid4()), "timestamp": self._header["startTime"], "type": kind}
        self.last |= {"content": content, **fields}
        if not self._is_old:
            return self.append(self.last)
        self._records.append(self.last)
        self.path.write_text(json.dumps(self._header | {"messages": self._records}, indent=2))
        return self

    def prompt(self, text):
        return self.add("user", text if self._is_old else [{"text": text}])

    def reply(self, text, **fields):
        return self.add("gemini", text, model="gemini-2.5-pro", **fields)

    def call(self, command, output):
        names = {"id": f"run_shell_command__{uuid4().hex}", "name": "run_shell_command"}
        result = [{"functionResponse": names | {"response": {"output": output}}}]
        call = names | {"args": {"command": command}, "status": "success", "result": result}
        self.reply("", toolCalls=[call | {"resultDisplay": output}])
        return self if self._is_old else self.add("user", result)
