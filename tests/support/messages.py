"""Native messages, and a long conversation made of them."""

import base64
import hashlib
import json
import random
from itertools import count
from pathlib import Path

from ctxls.workspace.demo.pictures import tide_chart

REAL_LOG = Path(__file__).parents[3] / "shared" / "logs" / "real-agent-log.jsonl"
PICTURE = tide_chart(3.5)
PICTURE_ID = hashlib.sha256(PICTURE).hexdigest()

_WORDS = ("index", "cache", "retry", "request", "buffer", "parser", "window", "schema", "café")


def said(role, text, *more):
    return {"role": role, "content": [{"type": "text", "text": text}, *more]}


def user(text, *more):
    return said("user", text, *more)


def assistant(text, *more):
    return said("assistant", text, *more)


def image(data=PICTURE):
    return {"type": "image", "data": base64.b64encode(data).decode(), "mimeType": "image/png"}


def exchange(call_id, output, command="make"):
    call = {"type": "toolCall", "id": call_id, "name": "bash", "arguments": {"command": command}}
    result = said("toolResult", output) | {"toolCallId": call_id, "toolName": "bash"}
    return [assistant(f"Running {command}.", call), result]


def long_output(name, lines=200):
    return "\n".join(f"{name}: step {number} of {lines} is done" for number in range(lines))


def coding_conversation(characters):
    """Prompts, replies and tool outputs of up to 300 lines, with about this much text."""
    generator = random.Random(characters)

    def sentence(length):
        return " ".join(generator.choices(_WORDS, k=length))

    messages, size, numbers = [], 0, count()
    while size < characters:
        number = next(numbers)
        lines = (
            f'    {sentence(1)}_{line} = load("{sentence(2)}", {generator.randrange(999)})'
            for line in range(min(int(generator.expovariate(1 / 45)) + 1, 300))
        )
        new = exchange(f"call_{number}", "\n".join(lines), f"cat src/module_{number}.py")
        if number % 6 == 0:
            new = [assistant(sentence(60)), user(f"Task {number}: {sentence(20)}"), *new]
        messages += new if number else new[1:]
        size += len(json.dumps(new))
    return messages


def log_rows(session_id, messages):
    yield {"type": "session", "version": 3, "id": session_id, "cwd": "/projects/tides"}
    for number, message in enumerate(messages):
        parent = f"r{number - 1}" if number else None
        yield {"type": "message", "id": f"r{number}", "parentId": parent, "message": message}


def write_log(path, messages, session_id="s"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in log_rows(session_id, messages)))
    return path
