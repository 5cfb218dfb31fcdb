"""A call's arguments as text for a person: a command, a file's lines, or a diff."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from ctxls.analysis.differences import unified_diff
from ctxls.core.calls import Argument, ArgumentKind, CallReading
from ctxls.core.inert import visible
from ctxls.core.lines import with_lf

CHANGE_CONTEXT = 3
"""The unchanged lines around a change, where not all that is sent need be shown."""
_HUNK_HEADER = re.compile(r"@@ -[\d,]+ \+[\d,]+ @@")


class ArgumentListing(NamedTuple):
    language: Literal["shell", "diff", "text"]
    caption: str
    """The argument's key, where its form does not tell what it is. One short value stands here."""
    lines: list[str]


def listings(call: CallReading, *, context: int | None = None) -> Iterator[ArgumentListing]:
    """`context` limits the unchanged lines around each change of a replacement."""
    for argument in call.arguments:
        lines = with_lf(argument.text).removesuffix("\n").split("\n")
        match argument.kind:
            case ArgumentKind.COMMAND:
                yield ArgumentListing("shell", "", lines)
            case ArgumentKind.REPLACEMENT:
                yield ArgumentListing("diff", "", _replacement(argument, context))
            case ArgumentKind.PATCH:
                yield ArgumentListing("diff", "", lines)
            case ArgumentKind.OTHER if argument.key and len(lines) == 1:
                yield ArgumentListing("text", f"{argument.key}: {lines[0]}", [])
            case ArgumentKind.OTHER if argument.key:
                yield ArgumentListing("text", f"{argument.key}:", lines)
            case _:
                yield ArgumentListing("text", "", lines)


def _replacement(argument: Argument, context: int | None) -> list[str]:
    """Line numbers would count within the argument and not within the file, so there are none."""
    old, new = argument.replaced, argument.text
    lines = unified_diff(old, new, len(old) if context is None else context)
    unchanged = [f" {line}" for line in with_lf(new).split("\n")]
    return ["@@" if _HUNK_HEADER.fullmatch(line) else line for line in lines] or unchanged


def call_lines(call: CallReading, *, context: int | None = None) -> Iterator[str]:
    """A heading, and below it the arguments. Only a diff's lines start with `+` or `-`."""
    yield _one_line(f"[call] {call.tool}" + (f": {call.path}" if call.path else ""))
    for language, caption, lines in listings(call, context=context):
        if caption:
            yield f"  · {_one_line(caption)}"
        for number, line in enumerate(lines):
            gutter = "" if language == "diff" else "│ " if number or language == "text" else "$ "
            yield f"  {gutter}{line}"


def _one_line(text: str) -> str:
    return visible(text).replace("\n", "\\n")
