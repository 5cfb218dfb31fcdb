"""A scripted stand-in for Prime Agent: its folders, its log, and a lock-free writer."""

import base64
import hashlib
import json
import os
from pathlib import Path

from support.files import publish, read
from support.messages import log_rows


def digest_of_bytes(data):
    return hashlib.sha256(base64.b64decode(data)).hexdigest()


def digest_of_base64(data):
    return hashlib.sha256(data.encode()).hexdigest()


class PrimeAgent:
    def __init__(self, *messages, name="a1b2", parent=None, image_id=digest_of_bytes):
        self.home = Path(os.environ["PRIME_AGENT_CODING_AGENT_DIR"])
        logs = parent.path.parents[1] / "sub-0123abcd" if parent else self.home / "sessions"
        self.log = logs / f"{name}.jsonl"
        self.path = logs.parent / "session-artifacts" / name / "clm" / "context.txt"
        self._name, self._image_id, self._messages = name, image_id, []
        for folder in (logs, self.path.parent):
            folder.mkdir(parents=True, exist_ok=True)
        self._write_row()
        self.append(*messages, onto="")

    def record(self, *messages):
        """Logs them, and leaves the live file alone."""
        for message in messages:
            self._messages.append(message)
            self._write_row()

    def append(self, *messages, onto=None):
        """`onto` is the file as the host read it, if that was earlier than now."""
        text = read(self.path) if onto is None else onto
        for message in messages:
            self.record(message)
            text += self._turn(len(self._messages), message)
        publish(self.path, text)

    def take_lease(self, pid):
        name = hashlib.sha256(bytes(self.log.resolve())).hexdigest()
        owner = self.home / "session-leases" / f"{name}.lock" / "owner.json"
        owner.parent.mkdir(parents=True, exist_ok=True)
        owner.write_text(json.dumps({"pid": pid}))

    def _write_row(self):
        *_, row = log_rows(self._name, self._messages)
        with self.log.open("a") as log:
            log.write(json.dumps(row) + "\n")

    def _turn(self, number, message):
        lines = [f"[[CTX_TURN {number} role={message['role']}]]"]
        for block in message["content"]:
            if block["type"] == "image":
                lines.append(f"[[CTX_IMAGE {self._image_id(block['data'])}]]")
            else:
                lines.append(block.get("text") or f"{block['name']}({block['arguments']})")
        return "\n".join(lines) + "\n\n"
