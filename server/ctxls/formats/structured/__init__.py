"""Clearhead's `CONTEXT.json`."""

from ctxls.core.format import Format
from ctxls.formats.structured import edits
from ctxls.formats.structured.blocks import UnitBlock
from ctxls.formats.structured.checks.provider import provider_findings
from ctxls.formats.structured.checks.report import check
from ctxls.formats.structured.completion import complete
from ctxls.formats.structured.document import StructuredDocument
from ctxls.formats.structured.highlights import highlight
from ctxls.formats.structured.merger import merge
from ctxls.formats.structured.parts import parts
from ctxls.formats.structured.reader import origins, read, sizes
from ctxls.formats.structured.redactor import redact
from ctxls.formats.structured.rules import RULES, Reason
from ctxls.formats.structured.unit_tracker import UnitTracker

__all__ = ["STRUCTURED", "StructuredDocument"]


def _apply_proposal(document: StructuredDocument, proposal: object) -> StructuredDocument:
    from ctxls.formats.structured.proposal import apply_proposal  # pydantic is slow to load.

    return apply_proposal(document, proposal)


STRUCTURED: Format[StructuredDocument] = Format(
    name="structured",
    language_id="clm-context-json",
    noun="unit",
    rules=RULES,
    parse=StructuredDocument.parse,
    parse_block=UnitBlock,
    check=check,
    read=read,
    origins=origins,
    complete=complete,
    highlight=highlight,
    merge=merge,
    tracker=UnitTracker(),
    read_part=edits.read_part,
    replace_part=edits.replace_part,
    delete=edits.delete,
    move=edits.move,
    insert=edits.insert,
    exchange=edits.exchange,
    redact=redact,
    provider_findings=provider_findings,
    sizes=sizes,
    parts=parts,
    apply_proposal=_apply_proposal,
    unreadable_reason=Reason.UNSUPPORTED_INPUT.value,
)
