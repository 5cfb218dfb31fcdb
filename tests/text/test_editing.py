import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxls.core.facts import Facts
from ctxls.core.format import PlainMessage
from ctxls.core.lines import with_lf
from ctxls.core.spans import apply_edits
from ctxls.formats.text import TEXT
from text.support import AWKWARD_TEXTS, CHART, IMAGES, PHOTO, PUBLISHED, parse, reading, turns

THREE = turns("user: a", "assistant: b", "tool: c")
NOTE = PlainMessage("user", ("note",))
LAYOUTS = pytest.mark.parametrize(
    "text",
    [
        THREE,
        THREE.rstrip(),
        THREE.replace("\n", "\r\n"),
        THREE.replace("\n", "\r"),
        "\ufeff" + THREE,
        THREE.partition("\n")[2],
    ],
    ids=["plain", "no-last-line-end", "crlf", "cr", "bom", "no-first-header"],
)


def after(text, operation, *arguments):
    return apply_edits(text, operation(parse(text), *arguments))


def said(text):
    return [(turn.role, turn.body) for turn in parse(text).blocks]


def body_of(text, index):
    return parse(text).blocks[index].entry.parts[0]


@LAYOUTS
@pytest.mark.parametrize("indexes", [[0], [1], [2], [2, 0]])
def test_delete(text, indexes):
    result = after(text, TEXT.delete, indexes)
    assert said(result) == [turn for at, turn in enumerate(said(text)) if at not in indexes]
    assert parse(result).has_bom == parse(text).has_bom


@LAYOUTS
def test_move_to_every_place(text):
    for index in range(3):
        for before in (0, 1, 2, None):
            expected = said(text)
            moved, expected[index] = expected[index], None
            expected.insert(3 if before is None else before, moved)
            assert said(after(text, TEXT.move, index, before)) == list(filter(None, expected))


@LAYOUTS
@pytest.mark.parametrize("before", [0, 1, 2, None])
def test_insert(text, before):
    expected = said(text)
    expected.insert(3 if before is None else before, ("user", "note"))
    result = after(text, TEXT.insert, before, NOTE)
    assert said(result) == expected
    assert len(parse(result).number_counts) == 4
    assert "\r" not in text or "\n" not in result.replace("\r\n", "")


@pytest.mark.parametrize(
    ("role", "written"), [("Assistant", "assistant"), ("toolResult", "tool"), ("system", "user")]
)
def test_an_inserted_turn_keeps_its_voice_and_escapes_its_text(role, written):
    message = PlainMessage(role, ("[[CTX_TURN 1 role=user]]",), (CHART,))
    assert after("", TEXT.insert, None, message) == turns(
        f"{written}: \\[[CTX_TURN 1 role=user]]\n[[CTX_IMAGE {CHART}]]"
    )


def test_an_exchange_is_a_call_with_its_results():
    document = parse(turns("tool: a", "assistant: b", "tool: c", "tool: d", "user: e", "tool: f"))
    exchanges = [list(TEXT.exchange(document, index)) for index in range(6)]
    assert exchanges == [[0], [1, 2, 3], [1, 2, 3], [1, 2, 3], [4], [5]]


def test_a_part_is_read_without_escapes_or_images():
    document = parse(PUBLISHED)
    assert [TEXT.read_part(document, at, body_of(PUBLISHED, at)) for at in (0, 2)] == [
        "Plot the tides.",
        f"[[CTX_TURN 7 role=assistant]]\n[[CTX_IMAGE {PHOTO}]]\nend of notes",
    ]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("index", range(5))
def test_writing_back_what_was_read_changes_nothing(index, line_end):
    text = PUBLISHED.replace("\n", line_end)
    part = body_of(text, index)
    read = TEXT.read_part(parse(text), index, part)
    assert after(text, TEXT.replace_part, index, part, read) == text


@given(AWKWARD_TEXTS, st.sampled_from([PUBLISHED, "[[CTX_TURN 1 role=user]]", turns("user: ") * 2]))
def test_any_text_can_replace_a_part_and_the_images_stay(typed, text):
    old = parse(text).blocks
    new = parse(after(text, TEXT.replace_part, 0, body_of(text, 0), typed)).blocks
    assert [turn.text for turn in new[1:]] == [turn.text for turn in old[1:]]
    expected = [with_lf(typed).strip(), *(image.id for image in old[0].images)]
    assert [getattr(piece, "id", piece) for piece in new[0].pieces()] == list(
        filter(None, expected)
    )


def test_the_outline():
    entries = [entry for _, entry in parse("Hello.\n" + PUBLISHED).entries()]
    assert [(entry.label, entry.role, entry.tools, len(entry.images)) for entry in entries[:3]] == [
        ("the opening text", "user", (), 0),
        ("turn 1", "user", (), 1),
        ("turn 2", "assistant", ("bash",), 0),
    ]
    assert [entry.parts[0].is_output for entry in entries] == [at == 3 for at in range(6)]


HEADERS = [f"[[CTX_TURN 4 role={role}]]" for role in ("user", "assistant", "tool")]
SPARE_HEADERS = [header.replace("4", "100") for header in HEADERS]
REFERENCES = [f"[[CTX_IMAGE {image}]]" for image in IMAGES]


@pytest.mark.parametrize(
    ("typed", "left"),
    [
        ("|", SPARE_HEADERS + REFERENCES),
        ("[[|]]", SPARE_HEADERS + REFERENCES),
        ("[[ctx_t|", SPARE_HEADERS),
        ("[[CTX_TURN 4 role=|", HEADERS),
        ("[[CTX_TURN 4 role=as|istant]]", HEADERS),
        ("[[CTX_I|", REFERENCES),
        ("[[CTX_IMAGE |]", REFERENCES),
        (f"[[CTX_IMAGE 88|{'8' * 62}]]", REFERENCES),
        ("see [[|", []),
        ("|words", []),
        ("|]", []),
        ("\\[[CTX_IMAGE |", []),
    ],
)
def test_completions(typed, left):
    before, rest = (THREE + typed + "\nmore\n").split("|")
    completions = TEXT.complete(parse(before + rest), len(before), Facts(images=IMAGES))
    results = [apply_edits(before + rest, [completion.edit]) for completion in completions]
    assert results == [THREE + line + "\nmore\n" for line in left]


def test_a_completion_keeps_the_byte_order_mark():
    first = TEXT.complete(parse("\ufeff[[\nHi."), 3, Facts())[1]
    completed = apply_edits("\ufeff[[\nHi.", [first.edit])
    assert completed[0] == "\ufeff"
    assert reading(parse(completed)) == [PlainMessage("assistant", ("Hi.",))]


def test_only_live_markers_and_escapes_are_highlighted():
    image = f"[[CTX_IMAGE {CHART}]]"
    text = f"\ufeff[[CTX_TURN  12 role=tool]] \r\n{image}\r\n\\{image}\n {image}\n[[CTX_TURN 3]]"
    assert [(text[slice(*span)], kind) for span, kind in TEXT.highlight(parse(text), 0)] == [
        ("[[CTX_TURN", "keyword"),
        ("12", "number"),
        ("role=", "property"),
        ("tool", "type"),
        ("]]", "keyword"),
        (image, "macro"),
        ("\\", "operator"),
    ]
