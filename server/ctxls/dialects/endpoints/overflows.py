"""How providers say that a request is too long, and the sizes that they give.

Most of the wordings were collected from `utils/overflow.ts` of Pi, which names their providers.
"""

import re
from typing import NamedTuple

_WORDINGS = re.compile(
    r"""
      (?:prompt|input|request)\ (?:is\ )?too\ (?:long|large)
    | prompt\ exceeds\ max\ length
    | exceed(?:s|ed)?\ .{0,30}?context\ (?:window|length|size|limit)
    | context\ (?:window|length|size|limit)\ (?:exceed|reached|has\ been\ exceeded)
    | (?:longer|greater)\ than\ .{0,30}?context\ length
    | maximum\ (?:context|prompt|allowed\ input)\ length
    | configured\ context\ size
    | token\ count\ .{0,40}?exceeds
    | tokens\ exceed\ the\ configured\ limit
    | exceeded\ model\ token\ limit | token\ limit\ exceeded | too\ many\ tokens
    | reduce\ the\ length\ of\ the\ messages
    | range\ of\ input\ length
    | body\ exceeds\ \d+\ bytes
    | \A4(?:00|13)\ (?:status\ code\ )?\(no\ body\)
    """,
    re.IGNORECASE | re.VERBOSE,
)
_NUMBER = r"\d(?:\d|,(?=\d)){0,14}"


def _patterns(*patterns: str) -> tuple[re.Pattern[str], ...]:
    return tuple(re.compile(each.replace("#", f"({_NUMBER})"), re.IGNORECASE) for each in patterns)


_TOKENS = _patterns(
    r"n prompt tokens\W{1,3}#",
    r"# tokens >",
    r"context limit: # \+",
    r"\(# (?:in the messages|of text input, \d+ in the output)",
    r"(?:resulted in|requested(?: about| a total of|:)?|request (?:contains|has)) #",
    r"(?:input length|token count(?: of)?|input|request|prompt (?:has|contains)) \(?#",
)
_MOST_TOKENS = _patterns(
    r"n ctx\W{1,3}#",
    r"> #",
    r"(?:context (?:length|size|window)|(?:prompt|allowed input) length)(?: is| of)? \(?#",
    r"(?:limit of|token limit:|tokens allowed) \(?#",
    r"# maximum context length",
    r"should be \[1, #",
)


class Overflow(NamedTuple):
    tokens: int | None = None
    """The size of the request, as the provider counts."""
    most_tokens: int | None = None


def overflow_in(error: str) -> Overflow | None:
    """`error` may hold a code and fields too, such as llama.cpp's `"n_ctx": 2048`."""
    words = error.replace("_", " ")
    if not _WORDINGS.search(words):
        return None
    return Overflow(_first_number(_TOKENS, words), _first_number(_MOST_TOKENS, words))


def _first_number(patterns: tuple[re.Pattern[str], ...], text: str) -> int | None:
    found = next(filter(None, (pattern.search(text) for pattern in patterns)), None)
    return (int(found[1].replace(",", "")) or None) if found else None
