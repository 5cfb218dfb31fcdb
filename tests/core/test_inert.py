import pytest

from ctxls.core.errors import describe_bug
from ctxls.core.inert import counted, excerpt, markdown_text, visible


def test_control_characters_are_spelt_out():
    assert visible("\x1b[2J\r\x9b\u202e\udce9") == r"\x1b[2J\r\x9b\u202e\udce9"
    assert visible("é🌊\tb\n") == "é🌊\tb\n"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("\n one\r\n\ttwo\u2028", "one two"),
        ("0123456789", "0123456789"),
        ("0123456789a", "012345678…"),
        ("one" + " " * 100 + "two", "one…"),
        ("\x1b]0;a", r"\x1b]0;a"),
    ],
)
def test_an_excerpt_is_one_short_line(text, shown):
    assert excerpt(text, 10) == shown


def test_markdown_can_make_no_link_image_or_tag():
    assert markdown_text("![a](b) <c> `d` e:f") == r"\!\[a\]\(b\) \<c\> \`d\` e\:f"


def test_counted():
    assert [counted(n, "turn") for n in (0, 1, 1200)] == ["0 turns", "1 turn", "1,200 turns"]


def test_a_bug_is_described_without_its_text():
    with pytest.raises(KeyError) as caught:
        {}["private words"]
    description = describe_bug(caught.value)
    assert description.startswith("KeyError in test_a_bug")
    assert "private" not in description
