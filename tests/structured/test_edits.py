import json
from itertools import combinations, product

import pytest

from ctxls.core.format import PlainMessage
from ctxls.core.spans import apply_edits
from ctxls.core.tokens import size_of
from ctxls.formats.structured import STRUCTURED
from ctxls.formats.structured.proposal import apply_proposal
from structured.support import (
    ALL_ROLES,
    FIRST,
    assistant,
    exchange,
    facts_of,
    parse,
    publish,
    rewritten,
    texts_of,
    user,
    with_note,
    without,
)

THREE = publish(user("a"), assistant("b"), user("c"))
LAYOUTS = {
    "host": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "tabs": lambda text: json.dumps(json.loads(text), indent="\t"),
    "one line": lambda text: json.dumps(json.loads(text)),
    "minified": lambda text: json.dumps(json.loads(text), separators=(",", ":")),
}
each_layout = pytest.mark.parametrize("laid_out", LAYOUTS.values(), ids=LAYOUTS)


@each_layout
def test_delete(laid_out):
    text = laid_out(THREE)
    for going in [*combinations(range(3), 1), *combinations(range(3), 2)]:
        edits = STRUCTURED.delete(parse(text), [position + 1 for position in going])
        assert apply_edits(text, edits) == laid_out(without(THREE, *going))
    assert json.loads(apply_edits(text, STRUCTURED.delete(parse(text), range(5))))["units"] == []


@each_layout
def test_move(laid_out):
    text = laid_out(THREE)
    for position, target in product(range(3), range(4)):

        def move(value, position=position, target=target):
            value["units"].insert(target - (target > position), value["units"].pop(position))

        edits = STRUCTURED.move(parse(text), position + 1, target + 1 if target < 3 else None)
        assert apply_edits(text, edits) == laid_out(rewritten(THREE, move))


@each_layout
def test_insert_takes_a_free_id(laid_out):
    start = with_note(THREE, 0, "old", "new:note")
    text = laid_out(start)
    for position in range(5):
        before = position + 1 if position < 4 else None
        edits = STRUCTURED.insert(parse(text), before, PlainMessage("user", ("x", "y")))
        assert apply_edits(text, edits) == laid_out(
            with_note(start, position, "x\n\ny", "new:note-2")
        )


def test_replacing_a_part_keeps_the_spelling_of_the_rest():
    text = THREE.replace('"b"', r'"\u00e9\/\ud83d\ude00 old \u0041"')
    document = parse(text)
    (part,) = document.blocks[2].entry.parts
    assert STRUCTURED.read_part(document, 2, part) == "é/😀 old A"
    edits = STRUCTURED.replace_part(document, 2, part, 'é/😀 "\n\udc00 A')
    assert apply_edits(text, edits) == text.replace("old", r"\"\n\udc00")


def test_entries():
    entries = dict(parse(with_note(ALL_ROLES, 9, "plan")).entries())
    assert (entries[5].label, entries[5].role) == ("unit u4", "assistant")
    assert entries[5].tools == ("read", "read")
    assert [
        (part.name, part.is_output, part.tool) for part in entries[5].parts + entries[7].parts
    ] == [
        ("m4/1", False, None),
        ("m5/0", True, "read"),
        ("m6/0", True, "read"),
        ("m8/command", False, None),
        ("m8/output", True, None),
    ]
    assert (entries[10].role, entries[10].summary) == ("note", "plan")


def test_a_text_argument_is_no_slot_but_has_a_size():
    document = parse(publish(exchange("c", "a\nb", {"text": "a\nb"})))
    (part,) = document.blocks[1].entry.parts
    assert part.span.start == document.blocks[1].text.rindex('"a\\nb"')
    assert document.size == size_of(len('bash{"text": "a\\nb"}')) + size_of(3)


def completed(marked):
    text = marked.replace("‸", "")
    completions = STRUCTURED.complete(parse(text), marked.index("‸"), facts_of(THREE))
    return [apply_edits(text, [completion.edit]) for completion in completions]


@pytest.mark.parametrize(
    ("old", "new", "position"),
    [
        ('"units": [', '"units": [‸', 0),
        ("\n    },", "\n    }‸,", 1),
        ("\n    },", "\n    },\n    ‸", 1),
        ("\n    },", "\n    },\n    no‸", 1),
        ("\n    },", "\n    },\n    {‸}", 1),
        ("\n  ]\n}", "\n  ‸]\n}", 3),
    ],
)
def test_a_note_is_offered_between_units(old, new, position):
    (text,) = completed(THREE.replace(old, new, 1))
    assert json.loads(text) == json.loads(with_note(THREE, position, "", "new:note"))


def test_the_published_role_is_offered_and_nothing_inside_a_text():
    assert completed(THREE.replace('"assistant"', '"a‸x"')) == [THREE]
    assert completed(THREE.replace('"b"', '"b‸"')) == []


def test_highlights():
    document = parse(publish(exchange("c", '"role": "user"', {"name": "x"})))
    block = document.blocks[1].text
    marked = [json.loads(block[slice(*mark.span)]) for mark in STRUCTURED.highlight(document, 1)]
    assert marked == ["source", "u0", "m0", "assistant", "bash", "m1", "toolResult", "bash", "0"]


@pytest.mark.parametrize(("text", "string"), [(42, "42"), (None, "null"), (True, "true")])
def test_a_proposal_is_coerced_as_pi_does(text, string):
    operation = {"op": "replace", "unit": "u1", "message": "m1", "slot": 0, "text": text}
    result = apply_proposal(parse(THREE), {"generation": FIRST, "operations": operation})
    assert texts_of(result) == ["a", string, "c"]
