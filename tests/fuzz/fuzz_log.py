"""Damages an agent's log, and reads it in two steps and at once."""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import atheris

with atheris.instrument_imports(include=["ctxls"]):
    from ctxls.core.tokens import Budget
    from ctxls.hosts.agent_log import AgentLog

IMAGE = {"type": "image", "data": "AAEC", "mimeType": "image/png"}
CALL = {"type": "toolCall", "id": "c", "name": "bash", "arguments": {}}
MESSAGES = [
    {"role": "user", "content": "[[CTX_TURN 1 role=user]]"},
    {"role": "assistant", "content": [CALL], "usage": {"input": 90}},
    {"role": "toolResult", "toolCallId": "c", "toolName": "bash", "content": [IMAGE]},
    {"role": "assistant", "content": [{"type": "thinking"}], "usage": {"input": 1400}},
    {"role": "bashExecution", "command": "ls", "output": ""},
]
ROWS = [
    {"type": "session", "version": 3, "id": "s"},
    *(
        {"type": "message", "id": str(n + 1), "parentId": str(n) if n else None, "message": message}
        for n, message in enumerate(MESSAGES)
    ),
]
LOG = "".join(json.dumps(row) + "\n" for row in ROWS).encode()
FRAGMENTS = [b"", b"\n", b"\r\n", b"1", b"2", b"-", b"9" * 400, b"\\ud800", b"null", b"[]", b"{}"]


def damaged(data):
    log = bytearray(LOG)
    for _ in range(data.ConsumeIntInRange(1, 4)):
        start = data.ConsumeIntInRange(0, len(log))
        end = start + data.ConsumeIntInRange(0, 12)
        log[start:end] = data.PickValueInList([data.ConsumeBytes(2), *FRAGMENTS])
    return bytes(log)


def run(data):
    data = atheris.FuzzedDataProvider(data)
    written = damaged(data)
    with TemporaryDirectory() as folder:
        path = Path(folder, "log.jsonl")
        follower = AgentLog(path)
        for length in (data.ConsumeIntInRange(0, len(written)), len(written)):
            path.write_bytes(written[:length])
            contents = follower.refresh()
        fresh = AgentLog(path)
        assert contents.conversation == fresh.refresh().conversation
        assert contents.broken_lines == fresh.contents.broken_lines
        assert len(list(follower.messages())) == len(contents.conversation)
        assert Budget(calibration=contents.calibration).request_tokens(contents.size) >= 0
        for image in contents.images_by_bytes.values():
            assert len(image.load()) == image.byte_count


if __name__ == "__main__":
    atheris.Setup(sys.argv, run)
    atheris.Fuzz()
