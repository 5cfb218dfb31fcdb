"""Three-way merge: by turns, and then by lines inside a turn that both sides changed."""

from ctxls.core.alignment import changes
from ctxls.core.facts import Facts
from ctxls.core.format import Merge, Side
from ctxls.core.line_merge import keep_line_ends
from ctxls.core.lines import BOM, with_lf
from ctxls.core.spans import Edit
from ctxls.core.succession import Author
from ctxls.formats.text.assembly import assemble
from ctxls.formats.text.document import TextDocument, split_turns
from ctxls.formats.text.lineage import follow
from ctxls.formats.text.turn_merge import TurnMatches, TurnMerge


def merge(
    base: TextDocument, mine: TextDocument, theirs: TextDocument, facts: Facts, prefer: Side
) -> Merge[TextDocument]:
    keeps_bom = theirs.has_bom and mine.has_bom
    given = base, mine, theirs
    base, mine, theirs = (each.without_bom() for each in given)
    conflicts: list[str] = []
    if mine.fingerprints in (base.fingerprints, theirs.fingerprints):
        merged = theirs
    elif base.fingerprints == theirs.fingerprints:
        merged = _with_original_line_ends(theirs, mine)
    else:
        mine = _with_original_line_ends(base, mine)
        merger = TurnMerge(base, mine, theirs, _kinship(*given, facts), prefer)
        merged, conflicts = assemble(merger.turns(), theirs), merger.conflicts
    return Merge(merged.edited(Edit(0, 0, BOM)) if keeps_bom else merged, tuple(conflicts))


def _kinship(
    base: TextDocument, mine: TextDocument, theirs: TextDocument, facts: Facts
) -> TurnMatches:
    shared = facts.succession(mine, theirs)
    return TurnMatches(
        (facts.succession(base, mine) or follow(base.blocks, mine.blocks, Author.EDITOR)).pairs,
        facts.succession(base, theirs) or follow(base.blocks, theirs.blocks, Author.UNKNOWN),
        shared.sure_pairs if shared else {},
    )


def _with_original_line_ends(original: TextDocument, edited: TextDocument) -> TextDocument:
    """Undoes what an editor did to the line ends when it loaded the file."""
    if not (original.has_carriage_return or edited.has_carriage_return):
        return edited
    known = dict(zip(original.fingerprints, original.texts(), strict=True))
    texts: list[str] = []
    copied = 0
    for change in changes(original.fingerprints, edited.fingerprints):
        texts += (turn.text for turn in original.blocks[copied : change.old_start])
        copied = change.old_end
        old = "".join(turn.text for turn in original.blocks[change.old_start : copied])
        new = "".join(turn.text for turn in edited.blocks[change.new_start : change.new_end])
        kept = keep_line_ends(old, new) if old else with_lf(new).replace("\n", original.line_end)
        turns = split_turns(kept, turn_type=original.turn_type)
        texts += (known.get(turn.fingerprint, turn.text) for turn in turns)
    return original.with_text("".join(texts + original.texts()[copied:]))
