"""The `context_edit` tool: a list of operations, applied in order and all or nothing."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from ctxls.core.errors import CtxlsError
from ctxls.core.facts import Facts
from ctxls.core.inert import excerpt
from ctxls.core.spans import Edit
from ctxls.formats.json_text.writer import ONE_LINE
from ctxls.formats.structured import edits
from ctxls.formats.structured.checks.report import check
from ctxls.formats.structured.document import StructuredDocument
from ctxls.formats.structured.faults import shown
from ctxls.formats.structured.rules import Reason
from ctxls.formats.structured.units import note


class ProposalRejectedError(CtxlsError):
    def __init__(self, reason: str | None, detail: str) -> None:
        super().__init__(f"The proposal was rejected ({reason or 'validation failed'}): {detail}")
        self.reason = reason
        """The host's own, or None if the proposal does not fit the tool's schema."""


def _scalar_as_string(value: object) -> object:
    """Pi turns a number, a boolean or null into a string where the schema asks for one."""
    return ONE_LINE.write(value) if value is None or isinstance(value, int | float) else value


def _object_as_list(value: object) -> object:
    return [value] if isinstance(value, dict) else value


_String = Annotated[str, BeforeValidator(_scalar_as_string)]


class _Model(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Replace(_Model):
    """Sets the whole text of one slot."""

    op: Literal["replace"]
    unit: _String
    message: _String
    slot: _String
    text: _String

    def edits(self, document: StructuredDocument) -> list[Edit]:
        index = _index_of(document, self.unit, "unknown unit ID")
        unit = document.units[index - 1]
        places = [(each.id, slot.name) for each in unit.messages() for slot in each.slots]
        if unit.is_note or (self.message, self.slot) not in places:
            raise ProposalRejectedError(
                "unknown message or slot ID",
                f"unit {shown(self.unit)} has no slot {shown(self.slot)} in a message "
                f"{shown(self.message)}.",
            )
        part = unit.entry.parts[places.index((self.message, self.slot))]
        return edits.replace_part(document, index, part, self.text)


class Delete(_Model):
    """Removes a whole unit."""

    op: Literal["delete"]
    unit: _String

    def edits(self, document: StructuredDocument) -> list[Edit]:
        return edits.delete(document, [_index_of(document, self.unit, "unknown unit ID")])


class Move(_Model):
    """Puts a unit ahead of another, or at the end if `before` is null."""

    op: Literal["move"]
    unit: _String
    before: _String | None

    def edits(self, document: StructuredDocument) -> list[Edit]:
        index = _index_of(document, self.unit, "unknown unit ID")
        if self.before == self.unit:
            detail = f"{shown(self.unit)} is both the unit and its target."
            raise ProposalRejectedError("cannot move before itself", detail)
        return edits.move(document, index, _target(document, self.before))


class Note(_Model):
    """Inserts a note ahead of a unit, or at the end if `before` is null."""

    op: Literal["note"]
    id: _String
    text: _String
    before: _String | None

    def edits(self, document: StructuredDocument) -> list[Edit]:
        if self.id in document.ids:
            raise ProposalRejectedError("duplicate unit ID", f"{shown(self.id)} is taken.")
        target = _target(document, self.before)
        return [edits.insert_unit(document, target, note(self.id, self.text))]


Operation = Annotated[Replace | Delete | Move | Note, Field(discriminator="op")]


class Proposal(_Model):
    generation: _String
    operations: Annotated[list[Operation], Field(min_length=1), BeforeValidator(_object_as_list)]


def apply_proposal(document: StructuredDocument, proposal: object) -> StructuredDocument:
    """`document` is the current publication, and `proposal` is decoded JSON or a `Proposal`."""
    parsed = _validated(proposal)
    if not document.is_readable:
        raise ProposalRejectedError("file edit pending", "the file holds a broken edit.")
    if parsed.generation != document.frame.generation:
        detail = f"the document is at generation {shown(document.frame.generation)}."
        raise ProposalRejectedError(Reason.STALE_GENERATION.value, detail)
    result = document
    for operation in parsed.operations:
        for edit in sorted(operation.edits(result), reverse=True):
            result = result.edited(edit)
    report = check(result, Facts(accepted=document))
    if report.errors:
        raise ProposalRejectedError(report.reason, report.errors[0].message)
    if result.fingerprints == document.fingerprints:
        raise ProposalRejectedError("no-op proposal", "it leaves the document as it is.")
    return result


def _validated(proposal: object) -> Proposal:
    try:
        return Proposal.model_validate(proposal)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the proposal"
        detail = f"{excerpt(place)}: {excerpt(first['msg'], 160)}."
        raise ProposalRejectedError(None, detail) from error


def _index_of(document: StructuredDocument, unit_id: str, reason: str) -> int:
    if unit_id not in document.ids:
        raise ProposalRejectedError(reason, f"there is no unit {shown(unit_id)}.")
    return document.ids.index(unit_id) + 1


def _target(document: StructuredDocument, before: str | None) -> int | None:
    return None if before is None else _index_of(document, before, "unknown before unit ID")
