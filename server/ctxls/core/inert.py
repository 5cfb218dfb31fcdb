"""Context text is untrusted: these keep it from acting in a terminal, a label or Markdown."""

import re

from ctxls.core.secrets import mask_secrets

_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
_REST_OF_WORD = re.compile(r"\S{0,6000}")


def visible(text: str) -> str:
    """Spells out control characters, other than tab and LF, and direction overrides."""
    return _ACTIVE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def excerpt(text: str, width: int = 60) -> str:
    """The start of `text` as one short, inert line, with any secret masked."""
    start = text.lstrip()
    # A secret that is cut in two would not be recognised.
    rest_of_word = _REST_OF_WORD.match(start, width * 4)
    end = rest_of_word.end() if rest_of_word else len(start)
    words = visible(" ".join(mask_secrets(start[:end])[: width * 4].split()))
    if len(words) > width or len(start) > end:
        return words[: width - 1].rstrip() + "…"
    return words


def markdown_text(text: str) -> str:
    return _PUNCTUATION.sub(r"\\\g<0>", visible(text))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
