"""The three-way merge: settles which versions can be trusted, and hands those to `UnitMerge`."""

from dataclasses import replace

from ctxls.core.facts import Facts
from ctxls.core.format import Merge, Side
from ctxls.core.line_merge import keep_line_ends, merge_lines
from ctxls.core.lines import BOM
from ctxls.core.spans import Edit
from ctxls.formats.structured import edits
from ctxls.formats.structured.baseline import of_generation, readable, seen_by
from ctxls.formats.structured.document import StructuredDocument
from ctxls.formats.structured.old_units import bring_forward
from ctxls.formats.structured.reader import unseen_units
from ctxls.formats.structured.unit_merge import UnitMerge

_Merge = Merge[StructuredDocument]


def merge(
    base: StructuredDocument,
    mine: StructuredDocument,
    theirs: StructuredDocument,
    facts: Facts,
    prefer: Side,
) -> _Merge:
    merged = _merge(_without_bom(base), _without_bom(mine), _without_bom(theirs), facts, prefer)
    document = _without_bom(merged.document)
    if _has_one_bom(mine) and _has_one_bom(theirs):
        document = document.edited(Edit(0, 0, BOM))
    return replace(merged, document=document)


def _merge(
    base: StructuredDocument,
    mine: StructuredDocument,
    theirs: StructuredDocument,
    facts: Facts,
    prefer: Side,
) -> _Merge:
    accepted = readable(facts.accepted)
    target = accepted if accepted and not _is_current(theirs, accepted, facts) else theirs
    if base.equals_but_for_line_ends(theirs):
        is_stale = mine.is_readable and not of_generation(target, mine)
        if target is not theirs and is_stale and not _has_faults(mine):
            return Merge(bring_forward(mine, target))
        return Merge(_with_line_ends_of(theirs, mine))
    if mine.equals_but_for_line_ends(base) or mine.equals_but_for_line_ends(theirs):
        return Merge(theirs)
    if not target.is_readable:
        chosen = mine if prefer is Side.MINE else theirs
        return Merge(chosen, ("the file on disk was changed and cannot be read",))
    if not mine.is_readable or _changed_the_frame(base, mine, target):
        return _merge_as_lines(base, mine, target, prefer)
    if not of_generation(base, mine):
        return _merge_without_base(mine, target, facts, prefer)
    return UnitMerge(base, mine, _caught_up(target, base, facts), facts, prefer).result()


def _is_current(document: StructuredDocument, accepted: StructuredDocument, facts: Facts) -> bool:
    """Whether the host could take a file with this header."""
    if not document.is_readable:
        return False
    return not facts.trusted or (
        document.frame.generation == accepted.frame.generation
        and (document.frame.revision or 0) <= (accepted.frame.revision or 0)
    )


def _changed_the_frame(
    base: StructuredDocument, mine: StructuredDocument, theirs: StructuredDocument
) -> bool:
    """Whether mine has a changed header, which a merge would silently replace with theirs."""
    known = [other.frame for other in (base, theirs) if other.is_readable]
    frame = mine.frame
    return not any(
        other.fields.keys() == frame.fields.keys() and other.format == frame.format
        for other in known
    ) or (base.is_readable and frame.generation not in [other.generation for other in known])


def _merge_as_lines(
    base: StructuredDocument, mine: StructuredDocument, theirs: StructuredDocument, prefer: Side
) -> _Merge:
    """Carries a draft that has no usable structure along, with its errors still in it."""
    text, is_clean = merge_lines(base.text, mine.text, theirs.text, prefer)
    merged = theirs.with_text(text)
    if is_clean and (not merged.is_readable or _changed_the_frame(base, merged, theirs)):
        return Merge(merged)
    conflict = "the draft has errors that keep it from being merged with the file on disk"
    return Merge(mine if prefer is Side.MINE else theirs, (conflict,))


def _merge_without_base(
    mine: StructuredDocument, theirs: StructuredDocument, facts: Facts, prefer: Side
) -> _Merge:
    """The draft began as a broken or stale file, so the publication stands in for its base."""
    published = of_generation(facts.accepted, mine) or of_generation(theirs, mine)
    if published:
        seen = published.units[: seen_by(mine, published, facts).likely]
        base = edits.with_units(published, seen)
        return UnitMerge(base, mine, _caught_up(theirs, mine, facts), facts, prefer).result()
    if not _has_faults(mine):
        return Merge(bring_forward(mine, theirs))
    conflict = "the draft has errors that keep it from being carried into the new generation"
    return Merge(mine if prefer is Side.MINE else theirs, (conflict,))


def _has_faults(document: StructuredDocument) -> bool:
    return len(document.positions) < len(document.units) or any(
        unit.form_faults for unit in document.units
    )


def _caught_up(
    theirs: StructuredDocument, base: StructuredDocument, facts: Facts
) -> StructuredDocument:
    """Adds to an older theirs the units that it never saw, so that they are not deleted."""
    published = of_generation(facts.accepted, theirs)
    is_older = (theirs.frame.revision or 0) < (base.frame.revision or 0)
    if not published or not of_generation(base, theirs) or not is_older:
        return theirs
    return edits.with_units(published, [*theirs.units, *unseen_units(theirs, facts)])


def _with_line_ends_of(theirs: StructuredDocument, mine: StructuredDocument) -> StructuredDocument:
    if not (theirs.has_carriage_return or mine.has_carriage_return):
        return mine
    return theirs.with_text(keep_line_ends(theirs.text, mine.text))


def _has_one_bom(document: StructuredDocument) -> bool:
    return document.head.text.startswith(BOM) and not document.head.text.startswith(BOM * 2)


def _without_bom(document: StructuredDocument) -> StructuredDocument:
    return document.edited(Edit(0, 1, "")) if _has_one_bom(document) else document
