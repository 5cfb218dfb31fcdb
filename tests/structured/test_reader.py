"""The reader under random damage: strict like the decoder, and the same after any edits."""

import json
import random

import pytest

from ctxls.core.facts import Facts
from ctxls.core.spans import Edit, apply_edits
from ctxls.formats.structured import STRUCTURED
from structured.support import (
    ALL_ROLES,
    assistant,
    check,
    exchange,
    facts_of,
    parse,
    publish,
    rewritten,
    rules_of,
    user,
    with_note,
)

LOOK_ALIKES = {"units": [{"kind": "source", "id": "u0", "messages": [{"text": "x"}]}] * 2}
SMALL = publish(user('say {"kind": "note"}'), exchange("c", "ok", LOOK_ALIKES), assistant("é\n"))
VALUE = json.loads(with_note(SMALL, 1, "plan"))
LAYOUTS = {
    "host": SMALL,
    "all roles": ALL_ROLES,
    "crlf and bom": "\ufeff" + SMALL.replace("\n", "\r\n"),
    "minified": json.dumps(VALUE, separators=(",", ":")),
    "sorted keys": json.dumps(VALUE, sort_keys=True, indent="\t"),
    "reversed keys": json.dumps(
        json.loads(json.dumps(VALUE), object_pairs_hook=lambda pairs: dict(reversed(pairs)))
    ),
}
DEBRIS = [*'"{}[],:\\\n\r 0x', "", "", "]}", "null", "/*", '{"kind":"note"', '"units":[', "\udcff"]
each_layout = pytest.mark.parametrize("text", LAYOUTS.values(), ids=LAYOUTS)


def random_edit(text, chance):
    marks = [at for at, character in enumerate(text) if character in '{}[],"'] or [0]
    start = chance.choice(marks) if chance.random() < 0.7 else chance.randint(0, len(text))
    later = [at for at in marks if at > start][:40] or [start]
    end = chance.choice([start, start, min(start + 1, len(text)), chance.choice(later)])
    other = chance.choice(marks)
    return Edit(start, end, chance.choice([*DEBRIS, text[other : other + 300]]))


def decoders_reason(text):
    repeated = []

    def note_repeats(pairs):
        repeated.append(len(dict(pairs)) < len(pairs))

    if "\udcff" in text:
        return "mirror I/O or unsupported input"
    try:
        json.loads(text.removeprefix("\ufeff"), object_pairs_hook=note_repeats, parse_constant=int)
    except ValueError:
        return "malformed JSON"
    return "duplicate JSON keys" if any(repeated) else None


def walk(text, seed, steps):
    """Damages the text, takes the damage back now and then, and yields each document."""
    chance = random.Random(seed)
    document, undo = parse(text), []
    for _ in range(steps):
        if undo and (len(undo) > 3 or chance.random() < 0.45):
            edit = undo.pop()
        else:
            edit = random_edit(text, chance)
            undo.append(Edit(edit.start, edit.start + len(edit.text), text[edit.start : edit.end]))
        text = apply_edits(text, [edit])
        document = document.edited(edit) if chance.random() < 0.8 else document.with_text(text)
        yield text, document


@each_layout
def test_incremental_equals_fresh_and_agrees_with_the_decoder(text):
    facts = facts_of(ALL_ROLES if text is ALL_ROLES else SMALL)
    whole_file = ("mirror I/O or unsupported input", "malformed JSON", "duplicate JSON keys")
    for edited, document in walk(text, seed=1, steps=300):
        fresh = parse(edited)
        assert document.text == edited
        assert document.texts() == fresh.texts()
        report = STRUCTURED.check(document, facts)
        assert report == STRUCTURED.check(fresh, facts)
        assert (report.reason if report.reason in whole_file else None) == decoders_reason(edited)


@each_layout
def test_every_feature_answers_on_damaged_text(text):
    facts = facts_of(ALL_ROLES if text is ALL_ROLES else SMALL)
    for edited, document in walk(text, seed=2, steps=100):
        spans = []
        for known in (facts, Facts(), Facts(accepted=document, trusted=False)):
            for finding in STRUCTURED.check(document, known).findings:
                spans += [
                    finding.span,
                    *(edit[:2] for fix in finding.fixes() for edit in fix.edits),
                ]
        for index, entry in document.entries():
            inside = [entry.head, *(part.span for part in entry.parts)]
            inside += [mark.span for mark in STRUCTURED.highlight(document, index)]
            spans += [span.shifted(document.starts[index]) for span in inside]
            spans += [each.edit[:2] for each in STRUCTURED.complete(document, spans[-1][0], facts)]
        assert all(0 <= start <= end <= len(edited) for start, end in spans)
        assert all(isinstance(message.role, str) for message in STRUCTURED.read(document, facts))


@each_layout
def test_one_block_for_each_unit(text):
    units = json.loads(text.removeprefix("\ufeff"))["units"]
    labels = [entry.label for _, entry in parse(text).entries()]
    assert labels == [f"unit {unit['id']}" for unit in units]


def test_a_stray_quote_spoils_one_unit_only():
    document = parse(ALL_ROLES)
    at = ALL_ROLES.index("mock-up")
    broken = document.edited(Edit(at, at, '"'))
    assert [unit.id for unit in broken.units if unit not in document.units] == ["u3"]


def test_an_append_shares_the_earlier_units():
    earlier = parse(publish(user("a"), assistant("b")))
    later = earlier.with_text(publish(user("a"), assistant("b"), user("c"), revision=2))
    assert later.units[:2] == earlier.units


def test_a_unit_inside_a_unit_is_not_malformed():
    def nest(value):
        value["units"][0]["messages"].append(value["units"].pop())

    assert check(rewritten(SMALL, nest), facts_of(SMALL)).reason == "incomplete source unit"


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("", "malformed-json"),
        (SMALL[: len(SMALL) // 2], "malformed-json"),
        ("[" * 100_000 + "]" * 100_000, "nesting-limit"),
        (SMALL.replace('"ok"', "[" * 194 + "]" * 194), "nesting-limit"),
        (SMALL.replace('"ok"', "[" * 193 + "]" * 193), "changed-slots"),
        (SMALL.replace('"revision": 1', '"revision": ' + "9" * 5000), "unknown-revision"),
        (SMALL.replace("é", "\udce9"), "invalid-encoding"),
        (SMALL.replace('"ok"', '"' + 'a "b" \\q\n' * 100_000 + '"'), "malformed-json"),
        (SMALL.replace('"units": [', '"units": [' + "oops,\n" * 100_000, 1), "malformed-json"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_input_gives_findings(text, rule):
    assert rule in rules_of(check(text, facts_of(SMALL)))
