"""`context.txt`: turns under header lines."""

from ctxls.core.facts import Facts
from ctxls.core.format import Format, PlainMessage
from ctxls.formats.text import checking, completion, editing, highlighting, images, merging
from ctxls.formats.text.document import TextDocument
from ctxls.formats.text.parts import parts
from ctxls.formats.text.reading import origins, read_turns
from ctxls.formats.text.redacting import redact
from ctxls.formats.text.tracking import TurnTracker


def _read(document: TextDocument, facts: Facts) -> list[PlainMessage]:
    return [message.plain() for message in read_turns(document.blocks)]


TEXT = Format[TextDocument](
    name="text",
    language_id="clm-context",
    noun="turn",
    rules=checking.RULES,
    parse=TextDocument.parse,
    parse_block=TextDocument.turn_type,
    check=checking.check,
    read=_read,
    origins=origins,
    complete=completion.complete,
    highlight=highlighting.highlight,
    merge=merging.merge,
    tracker=TurnTracker(),
    read_part=editing.read_part,
    replace_part=editing.replace_part,
    delete=editing.delete,
    move=editing.move,
    insert=editing.insert,
    exchange=editing.exchange,
    redact=redact,
    sizes=images.sizes,
    provider_findings=images.provider_findings,
    parts=parts,
)
