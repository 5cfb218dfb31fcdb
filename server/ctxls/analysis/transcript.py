"""Messages as text for a person to read."""

import json
from collections.abc import Iterable

from ctxls.core.format import PlainMessage
from ctxls.core.inert import excerpt, visible
from ctxls.core.lines import with_lf
from ctxls.core.messages import Message, blocks_of_type, plain_message

_INDENT = "    "


def transcript(messages: Iterable[PlainMessage]) -> str:
    """Bodies are indented, so that no text can pass for the start of a message."""
    sections = []
    for message in messages:
        lines = [*message.texts, *(f"[image {image}]" for image in message.images)]
        body = visible(with_lf("\n".join(lines))).split("\n")
        indented = "\n".join(_INDENT + line if line else "" for line in body)
        sections.append(f"── {excerpt(message.role)} ──\n{indented}\n")
    return "\n".join(sections)


def with_tool_calls(message: Message) -> PlainMessage:
    calls = (
        f"[call] {call['name']} {json.dumps(call.get('arguments', {}), ensure_ascii=False)}"
        for call in blocks_of_type(message, "toolCall")
    )
    plain = plain_message(message)
    return plain._replace(texts=(*plain.texts, *calls))
