"""Writes a command so that it runs as printed in this platform's shell.

Windows has two shells, and a message cannot tell which one it will be pasted into. Most commands
can be written so that both read them alike. The rest are written for PowerShell, the default.
"""

import re
import shlex
import sys
from collections.abc import Iterable

_BARE = re.compile(r"\w[\w.:/=+-]*|--[\w.:/=+-]*|-\w*")
# Between double quotes, PowerShell still acts on $, ` and curly quotes, and cmd.exe on %NAME%.
_READ_DIFFERENTLY = re.compile(r'[$`"\u201c-\u201e\r\n]|%.*%')
_SINGLE_QUOTE = re.compile(r"['\u2018-\u201b]")


def command_line(words: Iterable[object]) -> str:
    """`words` are the program and its arguments, as strings, paths or numbers."""
    texts = [str(word) for word in words]
    return windows_command_line(texts) if sys.platform == "win32" else shlex.join(texts)


def windows_command_line(words: list[str]) -> str:
    program, *arguments = words
    if _READ_DIFFERENTLY.search(" ".join(words)):
        call = "" if _BARE.fullmatch(program) else "& "
        return call + " ".join(map(_for_powershell, words))
    return " ".join([_program(program), *map(_argument, arguments)])


def _program(path: str) -> str:
    """PowerShell takes a line that starts with a quote for a string, so only folders are quoted."""
    names = path.split("\\")
    return "\\".join(name if name in ("", ".") else _argument(name) for name in names)


def _argument(word: str) -> str:
    if _BARE.fullmatch(word):
        return word
    # A program reads a backslash before the closing quote as an escape, unless it is doubled.
    trailing = word[len(word.rstrip("\\")) :]
    return f'"{word}{trailing}"'


def _for_powershell(word: str) -> str:
    return word if _BARE.fullmatch(word) else "'" + _SINGLE_QUOTE.sub(r"\g<0>\g<0>", word) + "'"
