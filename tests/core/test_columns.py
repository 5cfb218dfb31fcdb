"""What a version of a document takes over from another equals what it would work out itself."""

from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from ctxls.core.columns import Columns
from ctxls.formats.structured import STRUCTURED, render
from ctxls.formats.text import TEXT
from support.messages import user

rows = st.lists(st.integers(0, 4), max_size=20)


@given(st.lists(st.tuples(rows, st.booleans()), max_size=6))
def test_a_column_is_right_whichever_versions_were_read(versions):
    blocks, columns = [SimpleNamespace(number=number) for number in range(5)], None
    for numbers, is_read in [*versions, ([0, 1, 0], True)]:
        columns = Columns([blocks[number] for number in numbers], columns)
        if is_read:
            assert columns["number"] == numbers
    assert list(columns.where("number")) == [1]


@given(rows, rows)
def test_stored_blocks_parse_as_their_whole_text_does(old, new):
    def as_text(numbers):
        return "".join(
            f"[[CTX_TURN {number} role=user]]\n" if number else "x" for number in numbers
        )

    def as_json(numbers):
        return render.publish([[user(str(number))] for number in numbers], "g", len(numbers))

    for format, write in ((TEXT, as_text), (STRUCTURED, as_json)):
        stored = format.parse(write(new)).texts()
        assert format.parse(write(old)).with_texts(stored).texts() == stored
