import random

import pytest

from ctxls.core.facts import Facts
from ctxls.core.format import PlainMessage, Side
from ctxls.formats.structured import STRUCTURED
from structured.support import (
    SECOND,
    assistant,
    custom,
    exchange,
    facts_of,
    parse,
    publish,
    texts_of,
    user,
    with_note,
    without,
)

UNITS = [user("task"), exchange("c", "l1\nl2\nl3"), assistant("done")]
BASE = publish(*UNITS)
APPENDED = publish(*UNITS, user("next"), revision=2)
ROTATED = publish(custom("plan"), *UNITS, user("next"), generation=SECOND)
each_publication = pytest.mark.parametrize("theirs", [APPENDED, ROTATED], ids=["append", "rotated"])


def merge(base, mine, theirs, accepted=None, prefer=Side.MINE):
    facts = facts_of(accepted or theirs)
    return STRUCTURED.merge(parse(base), parse(mine), parse(theirs), facts, prefer)


def merged_text(*arguments, **keywords):
    result = merge(*arguments, **keywords)
    assert result.conflicts == ()
    return result.document.text


@each_publication
def test_an_edit_lands_in_the_bytes_of_theirs(theirs):
    mine = BASE.replace("l1", "mine").replace("\n", "\r\n")
    assert merged_text(BASE, mine, theirs) == theirs.replace("l1", "mine")


@each_publication
def test_a_slot_merges_by_lines(theirs):
    both = merged_text(BASE, BASE.replace("l1", "mine"), theirs.replace("l3", "theirs"))
    assert both == theirs.replace("l1", "mine").replace("l3", "theirs")


@each_publication
@pytest.mark.parametrize("prefer", Side)
def test_a_conflict_goes_to_the_preferred_side(theirs, prefer):
    result = merge(BASE, BASE.replace("l2", "mine"), theirs.replace("l2", "theirs"), prefer=prefer)
    assert result.conflicts == ("unit u1 was changed on both sides",)
    assert result.document.text == theirs.replace("l2", prefer.value)


@each_publication
def test_deleting_what_the_other_side_changed_is_a_conflict(theirs):
    assert merge(BASE, without(BASE, 1), theirs.replace("l2", "theirs")).conflicts
    gone = without(theirs, len(parse(theirs).units) - 3)
    assert merge(BASE, BASE.replace("l2", "mine"), gone, theirs).conflicts


def test_a_raised_revision_deletes_nothing():
    mine = BASE.replace('"revision": 1', '"revision": 7').replace("l1", "mine")
    assert merged_text(BASE, mine, APPENDED) == APPENDED.replace("l1", "mine")


def test_a_note_that_came_back_can_be_edited_again():
    saved = with_note(BASE, 0, "plan")
    assert merged_text(saved, saved.replace("plan", "v2"), ROTATED) == ROTATED.replace("plan", "v2")


def test_after_a_rejection_only_the_new_change_is_carried():
    accepted = publish(custom("plan"), user("task"), assistant("done"))
    history = publish(*UNITS, user("next"), generation=SECOND)
    mine = accepted.replace("done", "mine")
    assert merged_text(accepted, mine, history) == history.replace("done", "mine")


def test_deleting_one_of_two_look_alikes_is_not_taken_as_done():
    twins = [user("go"), user("go")]
    base, history = publish(*twins), publish(*twins, assistant("ok"), generation=SECOND)
    assert merged_text(base, without(base, 0), history) == without(history, 0)


def test_an_invented_id_is_not_hidden_by_equal_content():
    assert merge(BASE, BASE.replace('"u2"', '"u9"'), publish(*UNITS, generation=SECOND)).conflicts


def test_two_new_notes_with_one_id_both_stay():
    result = merge(BASE, with_note(BASE, 0, "mine"), with_note(BASE, 3, "theirs"), BASE)
    assert texts_of(result.document) == ["mine", *texts_of(parse(BASE)), "theirs"]
    assert not STRUCTURED.check(result.document, facts_of(BASE)).errors


@each_publication
@pytest.mark.parametrize(
    "mine",
    [
        BASE.replace("l1", 'l"1'),
        BASE.replace('"user"', '"assistant"'),
        BASE.replace('"m0"', '"m7"'),
        BASE.replace('"u2"', '"u9"'),
        BASE.replace('"u2"', '"u0"'),
        BASE.replace("clearhead", "other"),
        BASE.replace('"1111', '"3333'),
        BASE.replace('"revision": 1', '"revision": "1"'),
        BASE.replace('"units"', '"extra": 1, "units"'),
        with_note(BASE, 0, "plan", "bad id"),
    ],
    ids=range(10),
)
def test_a_fault_of_mine_is_never_dropped(mine, theirs):
    result = merge(BASE, mine, theirs)
    assert result.conflicts or STRUCTURED.check(result.document, facts_of(theirs)).errors


@pytest.mark.parametrize("left", [BASE[:99], ROTATED], ids=["broken", "stale"])
def test_the_publication_stands_in_for_what_another_editor_left(left):
    mine, expected = (text.replace("l1", "mine") for text in (BASE, APPENDED))
    assert merged_text(BASE, mine, left, APPENDED) == expected
    assert merged_text(left, mine, APPENDED) == expected


def test_a_stale_file_is_repaired_by_saving_it():
    result = merged_text(BASE, BASE.replace("l1", "mine"), BASE, ROTATED)
    assert result == without(ROTATED, 0).replace("l1", "mine")


def test_an_older_buffer_on_disk_has_not_deleted_the_later_units():
    result = merge(APPENDED, APPENDED.replace("next", "mine"), BASE.replace("l1", "x"), APPENDED)
    assert result.document.text == APPENDED.replace("next", "mine").replace("l1", "x")


def test_if_theirs_is_the_base_mine_keeps_only_its_line_ends():
    crlf, broken = BASE.replace("\n", "\r\n"), BASE.replace("l1", '"')
    assert merged_text(crlf, broken, crlf) == broken.replace("\n", "\r\n")


@pytest.mark.parametrize("mine", ["", "\ufeff"])
@pytest.mark.parametrize("theirs", ["", "\ufeff"])
def test_a_bom_stays_only_if_both_have_it(mine, theirs):
    result = merged_text(BASE, mine + BASE.replace("l1", "x"), theirs + APPENDED)
    assert result == (mine and theirs) + APPENDED.replace("l1", "x")


def random_units(chance):
    makers = [user, assistant, custom, lambda text: exchange(str(chance.random()), text)]
    return [chance.choice(makers)(chance.choice(["go", "ok", f"a {n}\nb"])) for n in range(6)]


def randomly_edited(document, chance):
    for _ in range(chance.randint(1, 3)):
        index, before = (chance.randint(1, len(document.units)) for _ in range(2))
        part = document.blocks[index].entry.parts[0]
        words = str(chance.random())
        edits = chance.choice(
            [
                STRUCTURED.delete(document, [index]),
                STRUCTURED.move(document, index, before),
                STRUCTURED.insert(document, before, PlainMessage("note", (words,))),
                STRUCTURED.replace_part(document, index, part, words),
            ]
        )
        document = document.with_edits(edits)
    return document


def accepted_by_the_host(document, units, *activity):
    """The next generation, after the host has taken an edit of `units`."""
    result = []
    for unit, text in zip(document.units, texts_of(document), strict=True):
        *calls, last = custom(text) if unit.is_note else units[int(unit.id[1:])]
        content = text if last["role"] == "custom" else [{"type": "text", "text": text}]
        result.append([*calls, {**last, "content": content}])
    return parse(publish(*result, *activity, generation=SECOND))


@pytest.mark.parametrize("seed", range(100))
def test_laws(seed):
    chance = random.Random(seed)
    units = random_units(chance)
    base, news = parse(publish(*units)), assistant("fresh")
    mine, other = randomly_edited(base, chance), randomly_edited(base, chance)
    appended = parse(publish(*units, news, revision=2))

    def merged(mine, theirs, published, prefer=Side.MINE):
        result = STRUCTURED.merge(base, mine, theirs, Facts(accepted=published), prefer)
        assert result.document.texts() == parse(result.document.text).texts()
        assert not STRUCTURED.check(result.document, Facts(accepted=published)).errors
        return result

    assert merged(base, other, base).document.equals(other)
    assert merged(mine, base, base).document.equals(mine)
    assert merged(mine, mine, base).document.equals(mine)

    for theirs in (appended, accepted_by_the_host(base, units, news)):
        result = merged(mine, theirs, theirs)
        assert (texts_of(result.document), result.conflicts) == ([*texts_of(mine), "fresh"], ())
        again = merged(mine, result.document, theirs)
        assert (again.document.text, again.conflicts) == (result.document.text, ())

    carried = accepted_by_the_host(mine, units, news)
    result = merged(mine, carried, carried)
    assert (result.document.text, result.conflicts) == (carried.text, ())

    rotated = accepted_by_the_host(other, units, news)
    for prefer in Side:
        merged(mine, other, base, prefer)
        assert texts_of(merged(mine, rotated, rotated, prefer).document).count("fresh") == 1
