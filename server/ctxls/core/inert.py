"""Context text is untrusted: these keep it from acting in a terminal, a label or Markdown."""

import re

_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")


def visible(text: str) -> str:
    """Spells out control characters, other than tab and LF, and direction overrides."""
    return _ACTIVE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def excerpt(text: str, width: int = 60) -> str:
    """The start of `text` as one short, inert line."""
    start = text.lstrip()
    words = visible(" ".join(start[: width * 4].split()))
    if len(words) > width or len(start) > width * 4:
        return words[: width - 1].rstrip() + "…"
    return words


def markdown_text(text: str) -> str:
    return _PUNCTUATION.sub(r"\\\g<0>", visible(text))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
