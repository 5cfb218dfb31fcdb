"""OpenCode asks for a summary by quoting the history as one text, which edits by message miss.

So the quotation is written anew from the edited conversation, in OpenCode's own form. The old one
is never patched, since a passage that failed to match would then bring deleted text back.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ctxls.core.parts import Call, Image, Part, Result, Segment, Text, Thinking, WireMessage
from ctxls.dialects.dialect import Dialect

_LONGEST_RESULT = 2000  # In characters, as in OpenCode.
_SHORTEST_TELLING_PASSAGE = 48
_QUOTATIONS = (
    re.compile(
        r"<conversation>\n(?P<whole>(?P<turns>.*)\n</conversation>\n\n[^\n]*\n\n"
        r"(?P<summary><prior-summary>)\n.*)\n</prior-summary>",
        re.DOTALL,
    ),
    re.compile(r"<conversation>\n(?P<whole>(?P<turns>.*))\n</conversation>", re.DOTALL),
    # When a plugin supplies the prompt.
    re.compile(
        r"The following is the conversation history:\n\n(?P<whole>(?P<turns>.*))", re.DOTALL
    ),
)
# The earlier summary is a message of the conversation too, where it may have been edited.
_IN_PLACE_OF_SUMMARY = "\n</conversation>\n\n<prior-summary>\nIt opens the conversation above."


def requote(
    messages: Sequence[WireMessage],
    dialect: Dialect,
    original: Sequence[WireMessage],
    edited: Sequence[WireMessage],
) -> list[WireMessage] | None:
    """The messages of a request for a summary, quoting `edited`. None if they quote nothing."""
    segment = dialect.decode(messages[-1])[-1] if messages else None
    if segment is None or len(segment.parts) != 1 or not isinstance(part := segment.parts[0], Text):
        return None
    found = next(filter(None, (each.search(part.text) for each in _QUOTATIONS)), None)
    if found is None:
        return None
    unseen = _after_last_reply(found["turns"], _segments(original, dialect))
    quotation = "\n".join([*_passages(_segments(edited, dialect)), *unseen])
    if found.groupdict().get("summary"):
        quotation += _IN_PLACE_OF_SUMMARY
    text = part.text[: found.start("whole")] + quotation + part.text[found.end("whole") :]
    return [*messages[:-1], dialect.encode([replace(segment, parts=(replace(part, text=text),))])]


def quoted_length(request: WireMessage, dialect: Dialect, original: Sequence[WireMessage]) -> int:
    """How far the request quotes `original`. 0 unless that takes in a reply of some length."""
    parts = (part for segment in dialect.decode(request) for part in segment.parts)
    text = "".join(part.text for part in parts if isinstance(part, Text))
    length, position, is_proven = 0, 0, False
    for count, message in enumerate(original, 1):
        for segment in dialect.decode(message):
            # The agent may have cleared or cut a result, or have an earlier summary quoted apart.
            passages = () if segment.role == "tool" else _passages([segment])
            found = [(text.find(passage, position), passage) for passage in passages]
            if found and all(at >= 0 for at, _ in found):
                length, position = count, found[-1][0] + len(found[-1][1])
                is_telling = any(len(passage) >= _SHORTEST_TELLING_PASSAGE for _, passage in found)
                is_proven |= segment.role == "assistant" and is_telling
            elif segment.role == "tool" and length == count - 1:
                length = count
            elif found and is_proven:
                return length
    return length if is_proven else 0


def _segments(messages: Sequence[WireMessage], dialect: Dialect) -> list[Segment]:
    return [segment for message in messages for segment in dialect.decode(message)]


def _after_last_reply(quoted: str, known: Sequence[Segment]) -> list[str]:
    """What the agent added since its last request, such as the results of the last calls."""
    start = len(known)
    while start and known[start - 1].role == "assistant":
        start -= 1
    reply = list(_passages(known[start:]))
    if not reply:
        return []
    # The same passage may stand in earlier turns too, and what follows it there is not new.
    repeats = "\n".join(_passages(known[:start])).count(reply[0])
    *before, rest = quoted.split(reply[0], repeats + 1)
    if len(before) <= repeats:
        return []
    additions = []
    for passage in reply[1:]:
        between, is_quoted, rest = rest.partition(passage)
        if not is_quoted:
            return []
        additions.append(between)
    return list(filter(None, map(str.strip, [*additions, rest])))


def _passages(segments: Sequence[Segment]) -> Iterator[str]:
    for segment in segments:
        if segment.role == "tool":
            yield _result(segment.parts)
        elif segment.role != "system":
            speaker = segment.role.capitalize()
            yield from filter(None, (_passage(part, speaker) for part in segment.parts))


def _passage(part: Part, speaker: str) -> str:
    match part:
        case Text(text) if text:
            return f"[{speaker}]: {text}"
        case Thinking(text) if text:
            return f"[Assistant reasoning]: {text}"
        case Call(_, name, arguments):
            return f"[Assistant tool call]: {name}({_compact(arguments)})"
        case Image(media_type):
            return f"[Attached {media_type}: file]"
    return ""


def _result(parts: Sequence[Part]) -> str:
    failed = any(isinstance(part, Result) and part.is_error for part in parts)
    text = "\n".join(part.text for part in parts if isinstance(part, Text))
    if len(text) > _LONGEST_RESULT:
        text = f"{text[:_LONGEST_RESULT]}\n[truncated]"
    return f"[Tool {'error' if failed else 'result'}]: {text}"


def _compact(arguments: str) -> str:
    try:
        return json.dumps(json.loads(arguments), separators=(",", ":"), ensure_ascii=False)
    except ValueError:
        return arguments
