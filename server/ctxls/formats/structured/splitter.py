"""Cuts a text into blocks, in a way that an edit can disturb only nearby.

Text is first cut into *pieces* at *anchors*: places that look like the start of a unit. An anchor
cannot lie inside a valid string, since its quotes are not escaped. So a stray quote or a lost
bracket spoils one piece, and the pieces after it stand. Tool arguments can hold objects that look
like units; a piece that is valid so far, and that deep, runs on until its brackets are closed.

A piece is nearly always one block. It is several if units with no anchor follow the first.
"""

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise

from ctxls.core.lines import BOM
from ctxls.formats.json_text.decoder import (
    GAP,
    WHITESPACE,
    decode_at,
    is_unfinished,
    open_brackets,
    skip_gap,
)
from ctxls.formats.json_text.source import Source
from ctxls.formats.structured.blocks import UNIT_DEPTH, UnitBlock, skip_separator

_ANCHOR = re.compile(
    rf'\{{{GAP}"(?:kind"{GAP}:{GAP}"(?:source|note)"|id"{GAP}:{GAP}"(?:u[0-9]++"|new:)'
    rf'|messages"{GAP}:{GAP}\[)'
)
_UNITS_KEY = "".join(rf"(?:{letter}|\\u(?i:{ord(letter):04x}))" for letter in "units")
_UNITS_OPENER = re.compile(rf'"(?<!\\"){_UNITS_KEY}"{GAP}:{GAP}\[')
_LIKELY_TAIL = re.compile(rf"\]{GAP}(?:,[^{{}}]*+)?\}}[^{{}}]*+")
_DEPTH_OF_CONTENT_BLOCKS = 5

Known = Mapping[str, UnitBlock]
"""Blocks to use again, by their text."""


def head_end(text: str) -> int:
    anchor = _ANCHOR.search(text)
    if opener := _UNITS_OPENER.search(text, 0, anchor.start() if anchor else len(text)):
        return opener.end()
    return _separator_start(text, 0, anchor.start()) if anchor else len(text)


def opens_units(head: str) -> bool:
    return head.endswith("[") and _UNITS_OPENER.search(head) is not None


def starts_piece(block: UnitBlock) -> bool:
    return _ANCHOR.match(block.text, block.start) is not None


def split_middle(text: str, known: Known) -> list[UnitBlock] | None:
    """Splits a stretch that an anchor follows. None if its last piece runs on past that."""
    blocks, rest = _split_up_to_last_anchor(text, known)
    if _runs_on(rest) and sum(map(open_brackets, _pieces(rest))) > 0:
        return None
    return blocks + _blocks_of(rest, known)


def split_end(text: str, known: Known) -> tuple[list[UnitBlock], str]:
    """Splits a stretch that ends the document. Also returns the tail."""
    blocks, rest = _split_up_to_last_anchor(text, known)
    values, end = _leading_values(rest)
    if rest[skip_separator(rest, end) :][:1] in ("]", "}", ""):
        return blocks + [_block(value, known) for value in values], rest[end:]
    closer = rest.rfind("]")
    has_tail = closer >= 0 and _LIKELY_TAIL.fullmatch(rest, closer)
    end = _separator_start(rest, 0, closer) if has_tail else len(rest)
    return [*blocks, _block(rest[:end], known)], rest[end:]


def split_valid(text: str) -> tuple[str, list[UnitBlock], str]:
    """Splits valid JSON by its real structure, paying no heed to anchors."""
    source = Source(text, skip_gap(text, text.startswith(BOM)))
    units = source.children(()).get("units") if text[source.start] == "{" else None
    if units is None or text[units.value.start] != "[":
        return text, [], ""
    cuts = [
        units.value.start + 1,
        *(unit.value.end for unit in source.children(("units",)).values()),
    ]
    return text[: cuts[0]], [UnitBlock(text[a:b]) for a, b in pairwise(cuts)], text[cuts[-1] :]


def _split_up_to_last_anchor(text: str, known: Known) -> tuple[list[UnitBlock], str]:
    """The blocks of all pieces but the last, and that piece."""
    blocks: list[UnitBlock] = []
    *pieces, last = _pieces(text)
    running: list[str] = []
    depth = 0
    for piece in pieces:
        if not running:
            found = _blocks_of(piece, known)
            if found[-1].decodes or not _runs_on(piece):
                blocks += found
                continue
        running.append(piece)
        depth += open_brackets(piece)
        if depth <= 0:
            blocks += _blocks_of("".join(running), known)
            running, depth = [], 0
    return blocks, "".join([*running, last])


def _pieces(text: str) -> Iterator[str]:
    start = 0
    for anchor in _ANCHOR.finditer(text):
        end = _separator_start(text, start, anchor.start())
        if end > start:
            yield text[start:end]
        start = end
    yield text[start:]


def _runs_on(text: str) -> bool:
    if text.count("{") + text.count("[") < _DEPTH_OF_CONTENT_BLOCKS:
        return False
    first = next(_pieces(text))
    return open_brackets(first) >= _DEPTH_OF_CONTENT_BLOCKS and is_unfinished(
        "[" + first[skip_separator(first, 0) :]
    )


def _blocks_of(piece: str, known: Known) -> list[UnitBlock]:
    whole = _block(piece, known)
    if whole.decodes or not whole.starts_with_a_value:
        return [whole]
    values, end = _leading_values(piece)
    return [_block(value, known) for value in values] if end == len(piece) else [whole]


def _leading_values(text: str) -> tuple[list[str], int]:
    values: list[str] = []
    end = 0
    while decoded := decode_at(text, skip_separator(text, end), UNIT_DEPTH):
        values.append(text[end : decoded.end])
        end = decoded.end
    return values, end


def _separator_start(text: str, floor: int, position: int) -> int:
    before = text[floor:position].rstrip(WHITESPACE).removesuffix(",").rstrip(WHITESPACE)
    return floor + len(before)


def _block(text: str, known: Known) -> UnitBlock:
    return known.get(text) or UnitBlock(text)
