"""Writes messages as turns."""

from collections.abc import Iterable

from ctxls.core.encoding import well_formed
from ctxls.core.lines import with_lf
from ctxls.core.spans import Edit
from ctxls.dialects.pi_messages import Message, blocks_of, describe_call, image_id, is_call
from ctxls.formats.text import syntax
from ctxls.formats.text.document import TextDocument
from ctxls.formats.text.turn import Turn


def render_turn(number: int, role: str, lines: Iterable[str]) -> str:
    """`lines` are already escaped."""
    return well_formed("\n".join([syntax.header_line(number, role), *lines, ""]))


def render_message(number: int, message: Message) -> str:
    role = syntax.written_role(message["role"])
    return render_turn(number, role, filter(None, map(_render_block, blocks_of(message))))


def _render_block(block: Message) -> str:
    match block["type"]:
        case "text":
            return syntax.escape(block["text"])
        case "thinking":
            return syntax.escape(block.get("thinking", ""))
        case "image":
            return syntax.image_line(image_id(block))
    return syntax.escape(describe_call(block)) if is_call(block) else ""


def message_size(message: Message) -> int:
    return Turn(render_message(1, message)).size


def with_messages(document: TextDocument, messages: Iterable[Message]) -> TextDocument:
    """Appends after the document's last byte."""
    turns = [render_message(n, message) for n, message in enumerate(messages, document.next_number)]
    if not turns:
        return document
    text = padding_after(document.blocks[-1].text) + "\n".join(turns)
    return document.edited(Edit(document.length, document.length, text))


def padding_after(text: str, line_end: str = "\n") -> str:
    """What must follow `text` for a header to come after one blank line."""
    if text in ("", "\ufeff"):
        return ""
    ending = with_lf(text[-4:])
    missing = max(2 - (len(ending) - len(ending.rstrip("\n"))), 0)
    return ("\r" if text.endswith("\r") else line_end) * missing
