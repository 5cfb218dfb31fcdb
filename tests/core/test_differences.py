import pytest

from ctxls.analysis.differences import edits_between, first_change, unified_diff
from ctxls.core.lines import with_lf
from ctxls.core.spans import Edit, apply_edits
from ctxls.formats.structured import STRUCTURED
from structured.support import SECOND, publish, user
from text.support import PUBLISHED, awkward_text, chances, parse, snapshot


def test_the_edits_lead_to_the_new_text():
    for chance in chances(1000):
        start, end = awkward_text(chance), awkward_text(chance)
        old, new = (start + awkward_text(chance, 4) + end for _ in range(2))
        edits = edits_between(parse(old), parse(new))
        assert with_lf(apply_edits(old, edits)) == with_lf(new), (old, new)


def test_a_lone_cr_does_not_fuse_with_an_empty_line():
    edits = edits_between(parse("a\rb\n\nc"), parse("a\n\nc"))
    assert with_lf(apply_edits("a\rb\n\nc", edits)) == "a\n\nc"


def test_only_the_changed_lines_are_edited():
    new = PUBLISHED.replace("Plot", "Draw").replace("metres", "feet").replace("\n", "\r\n")
    first, second = PUBLISHED.index("Plot"), PUBLISHED.index("Heights")
    assert edits_between(parse(PUBLISHED), parse(new)) == [
        Edit(first, first + len("Plot the tides.\n"), "Draw the tides.\r\n"),
        Edit(second, second + len("Heights are in metres.\n"), "Heights are in feet.\r\n"),
    ]


def test_blocks_that_begin_inside_a_line():
    old, new = publish(user("a"), user("b")), publish(user("b"), user("c"), generation=SECOND)
    assert apply_edits(old, edits_between(STRUCTURED.parse(old), STRUCTURED.parse(new))) == new


@pytest.mark.parametrize(
    ("old", "new", "diff"),
    [
        ("a\r\nb", "a\nb\n", []),
        ("", "a\n", ["@@ -0,0 +1,1 @@", "+a"]),
        ("a\n", "", ["@@ -1,1 +0,0 @@", "-a"]),
        ("a\fb\nc\n", "a\fb\nC\n", ["@@ -1,2 +1,2 @@", " a\fb", "-c", "+C"]),
    ],
)
def test_unified_diff(old, new, diff):
    assert list(unified_diff(old, new)) == diff


def test_changes_share_a_hunk_only_if_their_contexts_meet():
    def ranges(new):
        lines = unified_diff("\n".join("abcdefghijkl"), "\n".join(new))
        return [line for line in lines if line.startswith("@@")]

    assert ranges("AbcdefgHijkl") == ["@@ -1,11 +1,11 @@"]
    assert ranges("bcdefghIjkl") == ["@@ -1,4 +1,3 @@", "@@ -6,7 +5,7 @@"]


def test_the_first_change_and_the_tokens_after_it():
    assert first_change(snapshot(PUBLISHED + "\n")) is None
    early, late = (snapshot(PUBLISHED.replace(word, "?")) for word in ("bash", "metres"))
    (early_index, early_tokens), (late_index, late_tokens) = first_change(early), first_change(late)
    assert (early_index, late_index) == (1, 3)
    assert early.tokens > early_tokens > late_tokens > late.tokens_of(4)
