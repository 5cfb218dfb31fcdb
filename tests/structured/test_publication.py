import json

import pytest

from ctxls.formats.structured import STRUCTURED, publication, render
from ctxls.formats.structured.old_units import bring_forward
from structured.support import (
    ALL_ROLES,
    DOCUMENTS,
    FIRST,
    SECOND,
    assistant,
    custom,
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

TWO = publish(user("a"), assistant("b"))


def native(message):
    """One of the messages that the host could have published this from."""
    texts = {slot["slot"]: slot["text"] for slot in message["texts"]}
    content = [
        {"text": texts.get(str(block["index"])), "hidden": 1, **block}
        for block in message["readOnly"]["blocks"]
    ]
    return {"role": message["role"], "content": content, **message["readOnly"], **texts}


def test_rendering_gives_the_hosts_bytes():
    for text in {ALL_ROLES, *(text for case in DOCUMENTS for text in case["published"])}:
        value = json.loads(text)
        units = [[native(message) for message in unit["messages"]] for unit in value["units"]]
        assert render.publish(units, value["generation"], value["revision"]) == text
        plain = [render.plain(message) for unit in units for message in unit]
        read = STRUCTURED.read(parse(text), facts_of(text))
        assert [each[:2] for each in plain] == [each[:2] for each in read]


@pytest.mark.parametrize(
    ("number", "spelling"),
    [
        (1.0, "1"),
        (-0.0, "0"),
        (1e20, "100000000000000000000"),
        (1.5e21, "1.5e+21"),
        (1e-6, "0.000001"),
        (-1.25e-7, "-1.25e-7"),
        (2**53 + 1, "9007199254740992"),
        (10**400, "null"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_numbers_are_spelled_as_in_javascript(number, spelling):
    assert f'"n": {spelling}\n' in publish(exchange("c", "", {"n": number}))


def test_integer_keys_come_first():
    text = publish(exchange("c", "", dict.fromkeys(["b", "10", "01", "9", "4294967295"])))
    call = json.loads(text)["units"][0]["messages"][0]["readOnly"]["blocks"][0]
    assert list(call["arguments"]) == ["9", "10", "b", "01", "4294967295"]


def test_header():
    header = publication.header_of(parse(with_note(TWO, 0, "n")))
    assert header == ("clearhead/v1", FIRST, 1, 3, True)
    assert publication.header_of(parse(TWO.replace('"a"', '"a'))) is None


@pytest.mark.parametrize(
    ("text", "in_layout"),
    [
        (with_note(TWO, 0, "n"), True),
        (without(TWO, 0), True),
        (TWO.replace('"user"', '"system"'), True),
        (TWO.rstrip(), False),
        ("\ufeff" + TWO, False),
        (TWO.replace('"a"', '"\\u0061"'), False),
        (
            rewritten(
                TWO, lambda value: value["units"][1].update(kind=value["units"][1].pop("kind"))
            ),
            False,
        ),
    ],
    ids=["note", "gap in IDs", "role", "no final newline", "bom", "escape", "key order"],
)
def test_drafts_are_no_publications(text, in_layout):
    assert publication.in_host_layout(parse(text)) == in_layout
    assert not publication.could_be_publication(parse(text))


def test_extends():
    def extends(*units, **header):
        return publication.extends(parse(TWO), parse(publish(*units, **header)))

    assert extends(user("a"), assistant("b"), revision=2)
    assert extends(user("a"), assistant("b"), user("c"), revision=3)
    assert not extends(user("a"), assistant("b"), user("c"))
    assert not extends(user("a"), assistant("x"), revision=2)
    assert not extends(user("a"), assistant("b"), revision=2, generation=SECOND)


def test_fulfils():
    predicted = STRUCTURED.read(parse(with_note(TWO, 1, "n")), facts_of(TWO))
    accepted = publish(user("a"), custom("n"), assistant("b"), user("c"), generation=SECOND)
    rejected = publish(user("a"), assistant("b"), user("c"), generation=SECOND)
    assert publication.fulfils(predicted, parse(accepted))
    assert not publication.fulfils(predicted, parse(rejected))


def test_bring_forward_after_a_rejection():
    edited = publish(user("task"), custom("plan"), exchange("d", "cut"), assistant("short"))
    history = [user("task"), exchange("c", "x"), exchange("d", "long"), assistant("a long reply")]
    current = publish(*history, user("next"), assistant("ok"), generation=SECOND)
    result = bring_forward(parse(edited), parse(current))
    assert texts_of(result) == ["task", "plan", "cut", "short", "next", "ok"]
    assert not STRUCTURED.check(result, facts_of(current)).errors
