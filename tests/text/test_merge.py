import itertools
import re

import pytest

from ctxls.core.facts import Facts
from ctxls.core.format import Side
from ctxls.core.lines import with_lf
from ctxls.formats.text import TEXT
from text.support import appended, awkward_text, chances, parse, reading, turns

BASE = turns("user: go", "assistant: ls {}", "tool: one\ntwo\nthree", "assistant: done", "user: go")


def merge(base, mine, theirs, prefer=Side.MINE):
    merged = TEXT.merge(parse(base), parse(mine), parse(theirs), Facts(), prefer)
    assert merged.document.texts() == parse(merged.document.text).texts()
    return merged.document.text, merged.conflicts


def cleanly(base, mine, theirs):
    text, conflicts = merge(base, mine, theirs)
    assert conflicts == (), (base, mine, theirs)
    return text


def bodies(text):
    return [turn.body for turn in parse(text).blocks if turn.size]


def renumbered(text, first=1):
    numbers = itertools.count(first)
    return re.sub(r"(?m)^\[\[CTX_TURN \d+", lambda _: f"[[CTX_TURN {next(numbers)}", text)


def rendered_anew(text):
    return turns(*(f"{message.role}: {message.texts[0]}" for message in reading(parse(text))))


def without(text, *indexes):
    return "".join(turn for at, turn in enumerate(parse(text).texts()) if at not in indexes)


def conversation(chance, words):
    roles = ["user", "assistant", "tool"]
    return turns(*(f"{chance.choice(roles)}: {word}" for word in words))


def reworked(chance, text):
    """A few of the things that a person does to a file."""
    blocks = parse(text).texts()
    for step in range(chance.randint(1, 3)):
        at = chance.choice([chance.randrange(len(blocks)), len(blocks) - 1])
        match chance.choice(["delete", "extend", "rewrite", "insert"]):
            case "delete" if len(blocks) > 1:
                del blocks[at]
            case "extend":
                blocks[at] = blocks[at].rstrip() + f"\nadded {step}\n\n"
            case "rewrite":
                blocks[at] = blocks[at].partition("\n")[0] + f"\nreworded {step}\n\n"
            case _:
                blocks.insert(
                    at + chance.randint(0, 1), turns(f"user: note {step}", first=50 + step)
                )
    return "".join(blocks)


def awkward_files(count):
    for chance in chances(400):
        yield [awkward_text(chance).lstrip("\ufeff") for _ in range(count)]


def test_an_unchanged_side_yields_the_other_and_equal_edits_agree():
    for base, other in awkward_files(2):
        assert cleanly(base, base, other) == other
        assert cleanly(base, other, other) == other
        assert with_lf(cleanly(base, other, base)) == with_lf(other)


@pytest.mark.parametrize("prefer", Side)
def test_no_marker_is_ever_made_up(prefer):
    for base, mine, theirs in awkward_files(3):
        merged, _ = merge(BASE + base, BASE + mine, BASE + theirs, prefer)
        for marker in ("<<<<<<<", "=======", ">>>>>>>"):
            assert merged.count(marker) <= (mine + theirs).count(marker)


def test_an_append_follows_any_edit_of_any_file():
    for base, mine in awkward_files(2):
        merged = cleanly(base, mine, appended(base, "assistant: fresh"))
        assert bodies(merged) == [*bodies(mine), "fresh"], (base, mine)


@pytest.mark.parametrize("renumbers", [False, True])
def test_appended_turns_survive_once_among_turns_that_repeat(renumbers):
    for chance in chances(300):
        base = conversation(chance, chance.choices(["go", "ok", "a\nb"], k=chance.randint(1, 6)))
        mine = reworked(chance, base)
        new = chance.choices(["go", "ok", "fresh"], k=chance.randint(1, 3))
        theirs = appended(base, *(f"{chance.choice(['user', 'assistant'])}: {w}" for w in new))
        merged = cleanly(base, mine, renumbered(theirs, 11) if renumbers else theirs)
        assert bodies(merged) == bodies(mine) + new, (base, mine, theirs)


@pytest.mark.parametrize("renumbers", [False, True])
def test_edits_of_different_turns_both_hold(renumbers):
    for chance in chances(200):
        blocks = parse(conversation(chance, [f"word {n}" for n in range(9)])).texts()
        start, middle, end = "".join(blocks[:4]), blocks[4], "".join(blocks[5:])
        new_start, new_end = reworked(chance, start), reworked(chance, end).replace("N 5", "N 15")
        sides = [new_start + middle + end, start + middle + new_end]
        mine, theirs = chance.sample(sides, 2)
        merged = cleanly(start + middle + end, mine, renumbered(theirs) if renumbers else theirs)
        assert bodies(merged) == bodies(new_start + middle + new_end), (mine, theirs)


@pytest.mark.parametrize(
    "mine",
    [without(BASE, 4), BASE[:-3] + "stop\n", "A summary.", "", BASE + "and more\n"],
    ids=["last-deleted", "last-edited", "summary", "emptied", "last-extended"],
)
def test_an_append_that_repeats_the_last_turn_is_kept(mine):
    assert bodies(cleanly(BASE, mine, appended(BASE, "user: go"))) == [*bodies(mine), "go"]


def test_an_append_that_repeats_what_both_deleted_is_kept():
    theirs = appended(without(BASE, 3), "assistant: done")
    assert bodies(cleanly(BASE, without(BASE, 3), theirs)) == bodies(theirs)


def test_a_file_with_no_headers_merges_by_lines():
    assert cleanly("a\nb\nc\n", "A\nb\nc\n", "a\nb\nC\nd\n") == "A\nb\nC\nd\n"
    assert cleanly("a\nb", "a\nb\nmine", "a\nb\ntheirs") == "a\nb\nmine\ntheirs"


def test_one_turn_merges_by_lines():
    merged = cleanly(BASE, BASE.replace("one\nt", "1\nt"), BASE.replace("two", "2"))
    assert merged == BASE.replace("one\ntwo", "1\n2")


def test_a_new_role_and_a_new_body_both_hold():
    mine = BASE.replace("role=tool", "role=assistant")
    assert cleanly(BASE, mine, BASE.replace("two", "2")) == mine.replace("two", "2")


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("more", [(), ("user: next",)])
def test_untouched_lines_keep_the_bytes_that_the_editor_normalised(line_end, more):
    base = turns("user: a\r\nb", "tool: 10%\r50%\r100%\r\nsaved\nto disk\nat last", "user: c\rd")
    mine = with_lf(base).replace("to disk", "to tape").replace("\n", line_end)
    merged = cleanly(base, mine, appended(base, *more))
    assert merged == appended(base.replace("to disk", "to tape"), *more)


@pytest.mark.parametrize("old", ["ls {}", "two", "first", "second"])
def test_an_edit_survives_a_host_that_renders_the_file_anew(old):
    base = turns("user: first", "user: second", "assistant: ls {}", "tool: one\ntwo", first=5)
    mine = base.replace(old, "edited")
    merged = cleanly(base, mine, appended(rendered_anew(base), "assistant: fresh"))
    assert reading(parse(merged)) == reading(parse(appended(mine, "assistant: fresh")))


@pytest.mark.parametrize(
    ("mine", "theirs", "conflict"),
    [
        (BASE.replace("two", "2"), BASE.replace("two", "II"), "turn 3 was changed on both sides"),
        (without(BASE, 2), BASE.replace("two", "2"), "turn 3 was deleted on one side"),
        (BASE.replace("two", "2"), without(BASE, 2), "turn 3 was changed here, but is gone"),
        (without(BASE, 1) + "\n" + without(BASE, 0, 2, 3, 4), without(BASE, 1), "turn 2 was moved"),
        ("My summary.\n", "Its summary.\n", "was replaced on both sides"),
    ],
)
def test_a_true_conflict_is_reported_and_goes_to_the_preferred_side(mine, theirs, conflict):
    merged, (reported,) = merge(BASE, mine, theirs, Side.MINE)
    assert conflict in reported
    assert bodies(merged)[: len(bodies(mine))] == bodies(mine)
    merged, conflicts = merge(BASE, mine, theirs, Side.THEIRS)
    assert (bodies(merged), conflicts) == (bodies(theirs), (reported,))


def test_a_merge_never_adds_a_byte_order_mark():
    mine = BASE.replace("two", "2")
    assert cleanly(BASE, "\ufeff" + mine, BASE) == mine
    assert cleanly("\ufeff" + BASE, "\ufeff" + mine, "\ufeff" + BASE) == "\ufeff" + mine
