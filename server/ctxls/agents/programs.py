"""Starts a program so that its arguments arrive as they were typed.

Windows runs a batch file through cmd.exe, which parses the arguments again, and npm installs every
agent as one. So npm's file is read, and what it would start is started directly.
"""

import os
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from ctxls.core.errors import CtxlsError

_NPM_INTERPRETER = re.compile(r'^ *SET "_prog=(\w+)"', re.MULTILINE)
_NPM_LAST_LINE = re.compile(
    r'(?:^|& "%_prog%"(?P<options>[^"%\r\n]*))"%dp0%\\(?P<target>[^"%]+)" +%\*\s*\Z', re.MULTILINE
)
_BATCH_SUFFIXES = (".cmd", ".bat")


def for_subprocess(command: Sequence[str]) -> list[str] | str:
    """`command` starts with the program's full path. Pass the result to `subprocess` as it is."""
    program, *arguments = command
    if sys.platform != "win32" or not program.lower().endswith(_BATCH_SUFFIXES):
        return list(command)
    if started := _started_by_npm_shim(Path(program)):
        return [*started, *arguments]
    if any("\n" in each or "\r" in each for each in arguments):
        raise CtxlsError(
            f"{program} is a batch file, and cmd.exe would cut an argument at its line break. "
            "Run the program that it starts instead."
        )
    shell = Path(os.environ["SYSTEMROOT"], "System32", "cmd.exe")
    return f'"{shell}" /d /e:on /v:off /s /c "{" ".join(map(_for_cmd, command))}"'


def _started_by_npm_shim(shim: Path) -> list[str] | None:
    text = shim.read_bytes().decode(errors="replace")
    last_line = _NPM_LAST_LINE.search(text)
    if last_line is None or "@SET " in text:  # That sets variables for the program.
        return None
    target = shim.parent / last_line["target"]
    if last_line["options"] is None:
        return [str(target)] if target.suffix.lower() == ".exe" else None
    name = _NPM_INTERPRETER.search(text)
    interpreter = name and (
        shutil.which(str(shim.with_name(f"{name[1]}.exe"))) or shutil.which(f"{name[1]}.exe")
    )
    return [interpreter, *last_line["options"].split(), str(target)] if interpreter else None


def _for_cmd(word: str) -> str:
    """Every character stays between quotes for cmd.exe, and the program takes those off again."""
    if re.fullmatch(r"[\w./:-]+", word):
        return word
    quoted = re.sub(r'(\\*)("|\Z)', r"\1\1\2\2", word)
    # Nothing escapes a percent sign. An empty variable after it keeps a name from forming.
    return '"' + quoted.replace("%", "%%cd:~,%") + '"'
