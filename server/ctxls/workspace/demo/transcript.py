"""The demo's saved conversation: the same task, gone on until the model's window is full."""

from collections.abc import Iterator
from pathlib import Path

from ctxls.agents import jsonl
from ctxls.agents.table import AGENTS
from ctxls.core.parts import WireMessage
from ctxls.store.atomic_file import write_private
from ctxls.workspace.demo.conversation import suite_output

_REFUSAL = "prompt is too long: 204871 tokens > 200000 maximum"
_TASKS = (
    ("Take the top of the chart's axis from the data.", "The peaks now fit under the axis."),
    ("Mark the time of each high tide.", "Each peak has its time above it."),
    ("Shade the hours of darkness.", "Night is grey now, from sunset to sunrise."),
    ("Show the heights in feet too.", "A second axis on the right gives feet."),
)


def make_transcript(directory: Path) -> Path:
    """It lies in `directory`, and reaches an agent's store only if it is written back."""
    sample = next(filter(None, (agent.sample for agent in AGENTS.values())))
    rows = sample(list(_messages()), str(directory.resolve()), _REFUSAL)
    path = directory.resolve() / "saved-conversation.jsonl"
    write_private(path, b"".join(map(jsonl.encode, rows)))
    return path


def _messages() -> Iterator[WireMessage]:
    for number, (request, answer) in enumerate(_TASKS, 1):
        call = {"id": f"toolu_demo_{number}", "name": "Bash", "input": {"command": "pytest -v"}}
        remark = {"type": "text", "text": "That is changed. Now the tests."}
        output = suite_output().replace("2025", str(2024 + number))
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": output}
        yield {"role": "user", "content": request}
        yield {"role": "assistant", "content": [remark, {"type": "tool_use", **call}]}
        yield {"role": "user", "content": [result]}
        yield {"role": "assistant", "content": answer}
    yield {"role": "user", "content": "Good. Now add the phases of the moon."}
