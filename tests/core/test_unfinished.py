"""What an automatic save waits for, and the line comparison behind it."""

import random

import pytest

from ctxls.analysis.line_changes import line_changes, surviving_line
from ctxls.analysis.typed_turns import find_typed_turns
from ctxls.analysis.unfinished import find_unfinished
from ctxls.engine import Session
from ctxls.formats.structured.document import StructuredDocument
from ctxls.formats.structured.edits import insert_unit
from ctxls.formats.structured.units import note
from ctxls.formats.text.document import TextDocument
from support.files import read
from support.messages import user

BASE = "[[CTX_TURN 1 role=user]]\nThe log says:\n[[CTX_IM\n\n[[CTX_TURN 2 role=assistant]]\nOK.\n"


def unfinished(typed):
    return find_unfinished(TextDocument.parse(BASE), TextDocument.parse(BASE + typed))


@pytest.mark.parametrize("whole", ["[[CTX_TURN 3 role=user]]\nH", f"[[CTX_IMAGE {'a' * 64}]]"])
def test_it_waits_at_every_key_of_a_marker_but_the_last(whole):
    assert [end for end in range(1, len(whole) + 1) if not unfinished(whole[:end])] == [len(whole)]


@pytest.mark.parametrize(
    ("typed", "awaited"),
    [
        ("[[CTX_TURN 3 role=us]]\nHi.", "the marker on line 7 is finished"),
        ("[[CTX_TURN  role=user]]\nHi.", "the marker on line 7 is finished"),
        ("[[CTX_TURN 3 role=user]]\nNote: \n", "turn 3 has some text"),
        ("[[CTX_TURN 3 role=user]]\nNote: a", None),
        ("[\n1]", None),
        ("[[1, 2],", None),
        ("\\[[CTX_TURN 3", None),
    ],
)
def test_text(typed, awaited):
    assert unfinished(typed) == awaited


@pytest.mark.parametrize(("text", "waits"), [("", True), ("Note: ", True), ("Note: a", False)])
def test_a_structured_note(tmp_path, text, waits):
    session = Session.create(tmp_path / "session", document="structured")
    session.append(user("Go."))
    session.next_request()
    base = StructuredDocument.parse(read(session.path))
    draft = base.edited(insert_unit(base, None, note("new:a", text)))
    assert bool(find_unfinished(base, draft)) is waits


def test_line_changes_turn_one_version_into_the_other():
    chance = random.Random(1)
    words = ["[[CTX_TURN 1 role=user]]", "[[CTX_TURN 2 role=user]]", "go", "ok", ""]
    for _ in range(2000):
        old, new = (chance.choices(words, k=chance.randint(1, 9)) for _ in range(2))
        differences = line_changes(*(TextDocument.parse("\n".join(each)) for each in (old, new)))
        rebuilt = list(old)
        for change in reversed(differences):
            rebuilt[change.old_start : change.old_end] = new[change.new_start : change.new_end]
        assert rebuilt == new
        for line, text in enumerate(old):
            moved = surviving_line(differences, line)
            assert moved is None or new[moved] == text


def typed_in(draft, *places):
    cursors = [draft.index(place) for place in places]
    typed = find_typed_turns(TextDocument.parse(BASE), TextDocument.parse(draft), cursors)
    return typed and (typed.label, typed.rest.text)


def test_only_the_turn_with_the_cursor_is_left_out():
    first = BASE.replace("says:", "said:")
    both = first.replace("OK.", "OK. Do not del")
    assert typed_in(both, "Do not") == ("turn 2", first)
    assert typed_in(both, "Do not", "said") == ("turn 1", BASE)
    assert typed_in(first, "OK.") is None
    assert typed_in(first.replace("\n", "\r\n"), "OK.") is None


def test_a_turn_that_only_moved_is_not_being_typed():
    first, second = BASE.split("\n\n")
    moved = f"{second}\n{first}\n"
    assert typed_in(moved, "OK.") is None
    assert typed_in(moved, "says") is None


def test_a_note_that_replaces_a_turn_holds_back_its_removal_too():
    draft = BASE.replace("2 role=assistant]]\nOK.", "100 role=user]]\nNote: it wor")
    assert typed_in(draft, "it wor") == ("turn 100", BASE)
