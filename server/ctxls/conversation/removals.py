"""Recognises what an edit removed, in any other text.

Texts are compared by *excerpts*: stretches of words of one length, blind to punctuation, spacing
and JSON's escapes, since an agent that quotes a message may change all of those.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import accumulate

from ctxls.conversation.pieces import THINKING, Piece, PieceKind
from ctxls.conversation.text_patch import removed_spans
from ctxls.core.moved_files import find_pointers
from ctxls.core.spans import Span

DISTINCTIVE_LENGTH = 32
"""A text of this length is unlikely to be said twice by chance, as "yes" is."""
# A long output shares paths and stock phrases with much else, so more of it must be found.
_LONG_REMOVAL = 1000
_LONG_EXCERPT = 80
_WORD = re.compile(r"\\[nrt]|(\w+)")
_EXCERPTS = [re.compile(rf"\b(?=(\w.{{{n - 1}}}))") for n in (DISTINCTIVE_LENGTH, _LONG_EXCERPT)]
_SAMPLE = re.compile(rf"\b\w.{{{_LONG_EXCERPT - 1}}}")


def excerpts_of(pieces: Iterable[Piece]) -> Iterator[str]:
    """An image or a document has its ID for an excerpt."""
    for piece in pieces:
        if _is_attachment(piece):
            yield piece.id
        words = _words(piece.text)
        for pattern in _EXCERPTS:
            yield from pattern.findall(words)


def removed_excerpts(original: Piece, edited: Piece | None) -> Iterator[str]:
    """A short removal is known by the words around it."""
    if _is_attachment(original) and original != edited:
        yield original.id
    text = original.text
    for start, end in removed_spans(text, edited.text if edited else ""):
        words = _words(text[start:end])
        if len(words) > _LONG_REMOVAL:
            yield from _SAMPLE.findall(words)
        elif len(words) >= 2 * DISTINCTIVE_LENGTH:
            yield from _EXCERPTS[0].findall(words)
        elif words:
            yield from _excerpts_around(text, start, end)


def _excerpts_around(text: str, start: int, end: int) -> Iterator[str]:
    reach = 4 * DISTINCTIVE_LENGTH
    lead = _words(text[max(start - reach, 0) : start])
    first, words = len(lead) + bool(lead), _words(text[max(start - reach, 0) : end + reach])
    last = first + len(_words(text[start:end]))
    for found in _EXCERPTS[0].finditer(words):
        overlap = min(found.end(1), last) - max(found.start(), first)
        if overlap >= min(last - first, DISTINCTIVE_LENGTH // 2):
            yield found[1]


def is_moved(edited: Piece | None) -> bool:
    """Text that was moved to a file is still the model's to read."""
    return edited is not None and bool(find_pointers(edited.text))


def spans_holding(text: str, excerpts: frozenset[str]) -> list[Span]:
    """Whole words. A long removal is only sampled, so small gaps between spans are closed."""
    found = [each for each in _WORD.finditer(text) if each[1]]
    words = " ".join(each[1] for each in found)
    starts = [0, *accumulate(len(each[1]) + 1 for each in found)]
    spans: list[Span] = []
    last = -2
    for index, start in enumerate(starts[:-1]):
        for length in (_LONG_EXCERPT, DISTINCTIVE_LENGTH):
            if words[start : start + length] in excerpts:
                is_adjacent = index <= last + 2
                last = max(last, index)
                while starts[last + 1] < start + length:
                    last += 1
                opening = spans.pop().start if is_adjacent and spans else found[index].start()
                spans.append(Span(opening, found[last].end()))
    return spans


def _is_attachment(piece: Piece) -> bool:
    return piece.kind is PieceKind.IMAGE or (
        piece.kind is PieceKind.PART and piece.name != THINKING
    )


def _words(text: str) -> str:
    return " ".join(filter(None, _WORD.findall(text)))
