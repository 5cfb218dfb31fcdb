import random

import pytest

from ctxls.core.format import Side
from ctxls.core.line_merge import keep_line_ends, merge_lines
from ctxls.core.lines import with_lf


@pytest.mark.parametrize(
    ("base", "mine", "theirs", "merged"),
    [
        ("a\nb", "A\nb", "a\nB", "A\nB"),
        ("a\nb\nc", "a\nc", "a\nb\nc\nd", "a\nc\nd"),
        ("a\nb", "a\nB", "a\nb\nc", "a\nB\nc"),
        ("a", "a\nmine", "a\ntheirs", "a\nmine\ntheirs"),
        ("a", "a\nboth\nmine", "a\nboth\ntheirs", "a\nboth\nmine\ntheirs"),
        ("a\nb\nc", "A\nb\nC", "A\nb\nc", "A\nb\nC"),
        ("a\r\nb\rc\nd", "a\nb\nc\nD", "A\r\nb\rc\nd", "A\r\nb\rc\nD"),
        ("a\nb\r", "a\nb", "A\nb\r", "A\nb"),
    ],
)
def test_a_clean_merge(base, mine, theirs, merged):
    assert merge_lines(base, mine, theirs, Side.MINE) == (merged, True)


@pytest.mark.parametrize(
    ("mine", "theirs"), [("a\n1\nc", "a\n2\nc"), ("a\nc", "a\n2\nc"), ("a\n1\nb\nc", "a\n2\nb\nc")]
)
def test_a_conflict_goes_to_the_preferred_side(mine, theirs):
    assert merge_lines("a\nb\nc", mine, theirs, Side.MINE) == (mine, False)
    assert merge_lines("a\nb\nc", mine, theirs, Side.THEIRS) == (theirs, False)


def pairs_of_texts():
    chance = random.Random(1)
    for _ in range(1500):
        yield ["".join(chance.choices("ab\n\n\r\f", k=chance.randint(0, 8))) for _ in range(2)]


def test_an_unchanged_side_yields_the_other_and_equal_edits_agree():
    for base, other in pairs_of_texts():
        assert merge_lines(base, base, other, Side.MINE) == (other, True)
        assert merge_lines(base, other, other, Side.MINE) == (other, True)
        merged, clean = merge_lines(base, other, base, Side.THEIRS)
        assert (with_lf(merged), clean) == (with_lf(other), True)


def test_line_ends_come_back_and_nothing_else_changes():
    for original, edited in pairs_of_texts():
        assert keep_line_ends(original, with_lf(original)) == original
        assert with_lf(keep_line_ends(original, edited)) == with_lf(edited)


def test_a_new_line_takes_the_usual_line_end():
    assert keep_line_ends("a\r\nb\r\n", "a\nnew\nb\n") == "a\r\nnew\r\nb\r\n"
    assert keep_line_ends("a\nb\n", "a\r\nnew\r\nb\r\n") == "a\nnew\nb\n"
