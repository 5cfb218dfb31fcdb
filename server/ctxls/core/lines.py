"""Lines end at LF, CRLF or CR and at nothing else, so `str.splitlines` is never right here."""

import io
import re

BOM = "\ufeff"
LINE_END = re.compile(r"\r\n?|\n")


def split_lines(text: str) -> list[str]:
    """The lines of `text`, each with its line end."""
    return io.StringIO(text, newline="").readlines()


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def count_line_ends(text: str) -> int:
    return with_lf(text).count("\n")


def first_line_end(text: str) -> str:
    """The line end that new lines in `text` should use."""
    found = LINE_END.search(text)
    return found[0] if found else "\n"
