"""The events from which Codex draws its screen. They repeat what the items say.

A newer thread has one kind, `item_completed`. An older one has a kind for each thing shown.
"""

from collections import defaultdict
from pathlib import PurePosixPath
from urllib.parse import quote

from ctxls.agents import jsonl
from ctxls.agents.codex import items
from ctxls.agents.copies import uuid7
from ctxls.agents.jsonl import Row
from ctxls.agents.members import member_at, object_at, objects_at, text_at
from ctxls.dialects.fields import without

_PROMPTS = ("UserMessage", "user_message")
_KINDS_AHEAD_OF_ITEM = {
    **dict.fromkeys(("AgentMessage", "Plan", "agent_message"), "message"),
    **dict.fromkeys(("Reasoning", "agent_reasoning", "agent_reasoning_raw_content"), "reasoning"),
    **dict.fromkeys(("WebSearch", "web_search_end"), "web_search_call"),
}
_COPIES_OF_OUTPUT = ("stdout", "stderr", "formatted_output")


class Attribution:
    """Tells which item each event shows, given the rows in their order."""

    def __init__(self) -> None:
        self._of_prompt: list[Row] | None = None
        self._ahead: defaultdict[str, list[Row]] = defaultdict(list)
        self._of_call: dict[str, list[Row]] = {}
        self._open_calls: list[str] = []

    def of(self, item: Row) -> list[Row]:
        """Later events may still be added to the list."""
        call = text_at(item, "call_id")
        if item["type"] in items.OUTPUT_OF:
            self._of_call[call] = []
            self._open_calls.append(call)
        elif items.is_output(item):
            self._open_calls = [each for each in self._open_calls if each != call]
            return self._of_call.get(call, [])
        elif items.is_from_model(item):
            return self._ahead.pop(item["type"], [])
        elif items.is_prompt(item):
            self._of_prompt, self._open_calls = [], []
            return self._of_prompt
        return []

    def take(self, row: Row) -> bool:
        """False for a row that shows no item."""
        payload = object_at(row, "payload") if row.get("type") == "event_msg" else {}
        shown = object_at(payload, "item") if payload.get("type") == "item_completed" else {}
        kind = text_at(shown or payload, "type")
        call = text_at(shown, "id") or text_at(payload, "call_id")
        owner: list[Row] | None = None
        if kind in _PROMPTS:
            owner = self._of_prompt
        elif kind in _KINDS_AHEAD_OF_ITEM:
            owner = self._ahead[_KINDS_AHEAD_OF_ITEM[kind]]
        elif call in self._of_call:
            owner = self._of_call[call]
        elif call and self._open_calls:
            # A script that the model runs makes calls of its own.
            owner = self._of_call[self._open_calls[0]]
        if owner is not None:
            owner.append(row)
        return owner is not None


def older_event(item: Row) -> Row | None:
    """The payload that shows a new or changed item in an older thread, which shows no calls."""
    if items.is_prompt(item):
        return {"type": "user_message", "message": items.text_of(item), "images": _images(item)}
    if item.get("role") == "assistant":
        return {"type": "agent_message", "message": items.text_of(item)}
    text = items.text_of(item, "summary")
    return {"type": "agent_reasoning", "text": text} if text else None


def shown_item(item: Row, call: Row | None, old: list[Row], project: str) -> Row | None:
    """What an `item_completed` event holds for a new or changed item. An output has its `call`."""
    before = next((object_at(row, "payload", "item") for row in old), {})
    kept = {"id": before.get("id") or uuid7()}
    if items.is_prompt(item):
        text = {"type": "text", "text": items.text_of(item), "text_elements": []}
        images = [{"type": "image", "image_url": url} for url in _images(item)]
        return _over(before, kept | {"type": "UserMessage", "content": [*images, text]})
    if item.get("role") == "assistant":
        content = [{"type": "Text", "text": items.text_of(item)}]
        return _over(before, kept | {"type": "AgentMessage", "content": content})
    if item["type"] == "reasoning":
        texts = [text_at(each, "text") for each in objects_at(item, "summary")]
        return _over(before, kept | {"type": "Reasoning", "summary_text": texts, "raw_content": []})
    if call is None or not old:
        return None
    command = _command_of(call)
    folder = "file://" + quote(str(PurePosixPath("/", project.replace("\\", "/"))), "/:")
    blank = {"cwd": folder, "source": "agent", "status": "completed", "exit_code": 0}
    run = {
        "type": "CommandExecution",
        "command": command,
        "parsed_cmd": [{"type": "unknown", "cmd": command[-1]}],
        "aggregated_output": _without_heading(items.text_of(item, "output")),
    }
    return blank | _over(without(before, _COPIES_OF_OUTPUT), kept | run)


def _over(before: Row, shown: Row) -> Row:
    return before | shown if before.get("type") == shown["type"] else shown


def _images(item: Row) -> list[str]:
    return list(
        filter(None, (text_at(block, "image_url") for block in objects_at(item, "content")))
    )


def _command_of(call: Row) -> list[str]:
    """Any changed call is shown as a command, since ctxls cannot draw each tool as Codex does."""
    text = text_at(call, "arguments") or text_at(call, "input")
    arguments = jsonl.decode(text.encode(errors="replace"))
    command = member_at(arguments, "cmd") or member_at(arguments, "command")
    if isinstance(command, list) and command:
        return list(map(str, command))
    return [
        "bash",
        "-lc",
        command if isinstance(command, str) else f"{text_at(call, 'name')} {text}",
    ]


def _without_heading(output: str) -> str:
    """The screen has its own way to show the time and the exit status."""
    _, mark, rest = output.partition("\nOutput:\n")
    return (
        rest if mark and output.startswith(("Chunk ID: ", "Wall time: ", "Exit code: ")) else output
    )
