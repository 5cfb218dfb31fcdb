"""The line index, over blocks cut at random, against a plain count."""

import random
import re
from itertools import pairwise

import pytest

from ctxls.core.document import Block, Document
from ctxls.core.encoding import decode, encode, first_undecodable, well_formed
from ctxls.core.lines import split_lines, with_lf
from ctxls.core.spans import Edit, Span, apply_edits


class Piece(Block):
    size = 0
    entry = None


class Pieces(Document):
    def edited(self, edit):
        return Pieces([Piece(apply_edits(self.text, [edit]))])


def cut_at_random(text, chance):
    places = [at for at in range(len(text) + 1) if text[max(at - 1, 0) : at + 1] != "\r\n"]
    cuts = sorted(chance.choices(places, k=chance.randint(0, 4)))
    return Pieces(Piece(text[start:end]) for start, end in pairwise([0, *cuts, len(text)]))


def samples():
    chance = random.Random(2)
    for _ in range(400):
        text = "".join(chance.choices("a🌊\f\u2028\n\n\r", k=chance.randint(0, 12)))
        yield text, cut_at_random(text, chance), chance


def test_lines_end_only_at_lf_crlf_and_cr():
    lines = ["a\f\v\x1c\x85\u2028\udce9\0b\r\n", "\r", "c\n", "\n", "d"]
    assert split_lines("".join(lines)) == lines


def test_the_line_index():
    for text, document, _ in samples():
        ends = [found.span() for found in re.finditer(r"\r\n|\r|\n", text)]
        starts = [0, *(end for _, end in ends)]
        stops = [*(start for start, _ in ends), len(text)]
        assert document.last_line == len(ends)
        spans = [document.line_span(line) for line in range(len(starts))]
        assert spans == list(map(Span, starts, stops))
        assert document.line_start(len(starts)) == len(text)
        for offset in range(len(text) + 1):
            assert document.line_at(offset) == sum(start <= offset for start in starts) - 1
            assert document.slice(offset // 2, offset) == text[offset // 2 : offset]


def test_equality_does_not_depend_on_the_cuts():
    for text, document, chance in samples():
        other = chance.choice([text, with_lf(text), text[::-1], text.replace("a", "b", 1)])
        cut = cut_at_random(other, chance)
        assert document.equals(cut) == (text == other)
        assert document.equals_but_for_line_ends(cut) == (with_lf(text) == with_lf(other))
        assert document.with_text(other).text == other


def test_an_insertion_goes_before_a_replacement_at_its_place():
    assert apply_edits("abc", [Edit(1, 2, "B"), Edit(1, 1, "+"), Edit(3, 3, "!")]) == "a+Bc!"


@pytest.mark.parametrize(
    ("data", "place", "shown"),
    [("é🌊".encode(), None, "é🌊"), (b"caf\xe9!", 3, "caf\ufffd!"), (b"\xff\xfe", 0, "\ufffd" * 2)],
)
def test_decoding_loses_no_byte(data, place, shown):
    text = decode(data)
    assert (encode(text), first_undecodable(text), well_formed(text)) == (data, place, shown)
