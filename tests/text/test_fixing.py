import re

import pytest

from ctxls.analysis.checker import check
from ctxls.analysis.fixer import fix_all
from text.support import PUBLISHED, awkward_text, chances, parse, reading, snapshot

MARKERS = [found.span() for found in re.finditer(r"\\?\[\[CTX_.*", PUBLISHED)]
SLIPS = {
    "indent": lambda line: "  " + line,
    "lower": str.lower,
    "drop a bracket": lambda line: line[:-1],
    "drop the first character": lambda line: line[1:],
    "escape": lambda line: "\\" + line,
    "misspell": lambda line: line.replace("assistant", "asistant").replace("7f19]", "7f10]"),
}


def damaged(chance):
    if chance.random() < 0.3:
        return awkward_text(chance)
    text = PUBLISHED
    for _ in range(chance.randint(1, 3)):
        start = chance.choice(chance.choice(MARKERS))
        text = text[:start] + awkward_text(chance, 4) + text[start + chance.choice([0, 1, 2, 40]) :]
    return text


@pytest.mark.parametrize("unsafe", [False, True])
def test_fixes_settle_and_add_no_error(unsafe):
    for chance in chances(200):
        before = snapshot(damaged(chance), chance.choice([PUBLISHED, None]))
        after = before.of(fix_all(before, unsafe=unsafe).document)
        assert fix_all(after, unsafe=unsafe).applied == 0, before.document.text
        assert len(check(after).errors) <= len(check(before).errors), before.document.text


def test_with_nothing_to_restore_a_safe_fix_changes_nothing_that_the_model_reads():
    for chance in chances(400):
        before = snapshot(damaged(chance), None)
        for fix in (fix for finding in check(before).findings for fix in finding.fixes()):
            if fix.safe:
                assert reading(before.document.with_edits(fix.edits)) == reading(before.document)


@pytest.mark.parametrize("slip", SLIPS.values(), ids=SLIPS)
@pytest.mark.parametrize(("start", "end"), MARKERS)
def test_safe_fixes_restore_the_reading_or_keep_it(slip, start, end):
    line = PUBLISHED[start:end]
    before = snapshot(PUBLISHED[:start] + slip(line) + PUBLISHED[end:] + "More.\n")
    # A slip in a quoted line is an edit of text, unless it brings the line to life.
    edits_text = line.startswith("\\") and slip(line) != line[1:]
    meant = before.document if edits_text else parse(PUBLISHED + "More.\n")
    assert reading(fix_all(before).document) == reading(meant)
