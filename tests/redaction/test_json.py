"""Where a redaction matches in JSON, and what it leaves to the wire format."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxls.core.redaction import Redactions
from ctxls.dialects.endpoints.body import Body, UnreadableBodyError
from ctxls.dialects.wire_shape import WIRE_SHAPE

GONE = "[REDACTED]"
KEY = "ghp_" + "a1B2c3D4e5F6" * 3


def redacted(value, *literals):
    """Decoded data and JSON text must agree, and a second pass must change nothing."""
    rules = Redactions(literals, covers_secrets=True)
    result = rules.value(value, WIRE_SHAPE)
    assert json.loads(rules.json_source(json.dumps(value, indent=1), WIRE_SHAPE)) == result
    assert rules.value(result, WIRE_SHAPE) is result
    return result


def call(arguments):
    return {"role": "assistant", "content": [{"type": "tool_use", "input": arguments}]}


def blocks(*texts):
    return {"role": "user", "content": [{"type": "text", "text": text} for text in texts]}


@pytest.mark.parametrize("word", ["hunter2", "user"])
@pytest.mark.parametrize("name", ["role", "type", "status", "kind", "id", "index", "max_tokens"])
def test_nothing_in_a_call_s_arguments_is_exempt(word, name):
    arguments = {name: word, "a": [{word: 1, name: 48151623}]}
    expected = {name: GONE, "a": [{GONE: 1, name: GONE}]}
    assert redacted(call(arguments), word, "1516") == call(expected)
    as_text = redacted({"arguments": json.dumps(arguments)}, word, "1516")
    assert json.loads(as_text["arguments"]) == expected


def test_an_unknown_field_is_not_taken_for_the_wire_format_s():
    message = {"role": "user", "extra": {"swordfish": 1, "status": "swordfish", "user_4815": 4815}}
    extra = {GONE: 1, "status": GONE, f"user_{GONE}": GONE}
    assert redacted(message, "swordfish", "4815") == {"role": "user", "extra": extra}


def test_the_wire_format_s_names_kinds_and_limits_stay():
    tool = {"type": "web_search_20250305", "max_uses": 2025}
    image = {"type": "image", "source": {"media_type": "image/png", "data": "Auser" * 50}}
    body = {
        "max_tokens": 32000,
        "tools": [tool],
        "messages": [{"role": "user", "content": [image]}],
    }
    assert redacted(body, "2000", "2025", "search", "user", "image", "token", "type") is body


def test_a_text_that_looks_like_base64_is_still_redacted():
    assert redacted(blocks("A" * 200 + "hunter2"), "hunter2") == blocks("A" * 200 + GONE)


def test_keys_that_become_equal_keep_their_values():
    assert redacted(call({"alpha": 1, "gamma": 2}), "alpha", "gamma") == call(
        {GONE: 1, f"{GONE} 2": 2}
    )


@pytest.mark.parametrize("literal", ["1234.50", "1234.5"])
@pytest.mark.parametrize("number", ["1234.50", "1.2345e3"])
def test_a_fraction_is_found_however_it_is_spelled(literal, number):
    source = f'{{"a": {number}, "b": 1e400}}'
    assert Redactions((literal,)).json_source(source) == f'{{"a": "{GONE}", "b": 1e400}}'


@st.composite
def escaped(draw, text):
    """As some encoder might write it: each character in any of its spellings."""

    def spellings(character):
        units = character.encode("utf-16-be").hex()
        codes = [re.sub("(....)", r"\\u\1", each) for each in (units, units.upper())]
        plain = json.dumps(character, ensure_ascii=False)[1:-1]
        return [plain, plain.replace("/", "\\/"), *codes]

    return "".join(draw(st.sampled_from(spellings(character))) for character in text)


@given(st.data(), st.integers(1, 3), st.sampled_from(['a&b/<é>"\\😀', "://me:k7Qx2mVp@db"]))
def test_any_escaping_at_any_depth_is_seen_through(data, depth, secret):
    text = f"one\n{secret}\ttwo"
    for _ in range(depth):
        text = f'{{"a": "{data.draw(escaped(text))}"}}'
    is_shape = "@" in secret
    result = Redactions(() if is_shape else (secret,), is_shape).value(text)
    for _ in range(depth):
        result = json.loads(result)["a"]
    assert result == f"one\n{secret.replace('k7Qx2mVp', GONE) if is_shape else GONE}\ttwo"


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["a hun", "ter2 b"], [f"a {GONE}", f"{GONE} b"]),
        (
            ["hu", "", "nt", "er2 hunter2 h", "unter2"],
            [GONE, "", GONE, f"{GONE} " * 2 + GONE, GONE],
        ),
        ([KEY, "tail of it"], [GONE, f"{GONE} of it"]),
        (["hun", "ted"], ["hun", "ted"]),
    ],
)
def test_a_string_is_found_across_adjacent_blocks(texts, expected):
    assert redacted(blocks(*texts), "hunter2") == blocks(*expected)
    assert redacted({"content": texts}, "hunter2") == {"content": expected}


def test_a_literal_that_spans_json_s_own_syntax_still_goes():
    assert Redactions(('"pin": 12',)).value('{"pin": 12}') == f"{{{GONE}}}"


def test_a_body_keeps_all_else_as_it_was_written():
    source = b'{"model":"hunter2","hunter2":[1e400, "hunter\\u0032"],"messages":["hunter2"]}'
    body = Body.parse(source)
    assert body.redacted(Redactions(("other",))) is body
    assert body.redacted(Redactions(("hunter2",)), "messages").joined() == (
        b'{"model":"hunter2","[REDACTED]":[1e400, "[REDACTED]"],"messages":["hunter2"]}'
    )


@pytest.mark.parametrize("source", [b'{"a":"hunter2","a":1}', b'{"a":{"b":"hunter2","b":1}}'])
def test_a_body_that_hides_a_value_behind_a_repeated_key_is_refused(source):
    with pytest.raises(UnreadableBodyError, match="same key twice"):
        Body.parse(source).redacted(Redactions(("hunter2",)), "messages")
