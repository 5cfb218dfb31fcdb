"""`context.txt`: turns under header lines."""

from ctxls.core.facts import Facts
from ctxls.core.format import Format, PlainMessage
from ctxls.formats.text import checker, completion, highlights, images, merger, turn_edits
from ctxls.formats.text.document import TextDocument
from ctxls.formats.text.parts import parts
from ctxls.formats.text.reader import origins, read_turns
from ctxls.formats.text.redactor import redact
from ctxls.formats.text.turn_tracker import TurnTracker


def _read(document: TextDocument, facts: Facts) -> list[PlainMessage]:
    return [message.plain() for message in read_turns(document.blocks)]


TEXT = Format[TextDocument](
    name="text",
    language_id="clm-context",
    noun="turn",
    rules=checker.RULES,
    parse=TextDocument.parse,
    parse_block=TextDocument.turn_type,
    check=checker.check,
    read=_read,
    origins=origins,
    complete=completion.complete,
    highlight=highlights.highlight,
    merge=merger.merge,
    tracker=TurnTracker(),
    read_part=turn_edits.read_part,
    replace_part=turn_edits.replace_part,
    delete=turn_edits.delete,
    move=turn_edits.move,
    insert=turn_edits.insert,
    exchange=turn_edits.exchange,
    redact=redact,
    sizes=images.sizes,
    provider_findings=images.provider_findings,
    parts=parts,
)
