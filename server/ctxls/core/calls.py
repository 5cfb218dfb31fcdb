"""Reads a tool call as a person would: as a command, a written file or an edit.

Only the shape of the arguments counts, never the tool's name, so this holds for any agent. Keys
are compared without case or separators, which makes `file_path` and `filePath` one key.
"""

import json
import re
import shlex
from collections.abc import Iterator
from enum import StrEnum
from functools import lru_cache
from typing import Any, NamedTuple

from ctxls.core.inert import excerpt
from ctxls.core.outline import CallOutline

_PATH_KEYS = ("path", "filepath", "absolutepath", "notebookpath", "targetfile", "filename", "file")
_COMMAND_KEYS = ("command", "cmd")
_CONTENT_KEYS = ("content", "contents", "filetext", "newsource", "text")
_TOPIC_KEYS = ("pattern", "query", "url", "description")
_OLD_KEY = re.compile(r"old(?:string|str|text|content)?|search")
_SHELL_OPTION = re.compile(r"-[il]*c|-command|/c", re.IGNORECASE)
_PATCH_START = re.compile(r"\s*(?:\*\*\* Begin Patch|diff --git |--- [^\n]*\n\+\+\+ )")
_PATCHED_FILE = re.compile(
    r"^(?:\*\*\* (?:(?:Add|Update|Delete) File|Move to): |--- [^\n]*\n\+\+\+ (?:b/)?+(?!/dev/null))"
    r"([^\t\r\n]+)",
    re.MULTILINE,
)
_STRING = r'"(?:[^"\\\x00-\x1f]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+"'
_PATCH_IN_CODE = re.compile(rf'(?="\*\*\* Begin Patch){_STRING}')
_COMMAND_IN_CODE = re.compile(rf'\b(?:cmd|command)"?: *({_STRING})')
_CHANGE_OF_FOLDER = re.compile(r"""\s*cd +(?:"[^"\n]*"|'[^'\n]*'|\S+) *&& *(?=\S)""")
_LONGEST_PATH_IN_A_NAME = 44


class ArgumentKind(StrEnum):
    COMMAND = "command"
    FILE = "file"
    """What is written to a file."""
    REPLACEMENT = "replacement"
    PATCH = "patch"
    OTHER = "other"


class Argument(NamedTuple):
    kind: ArgumentKind
    key: str
    text: str
    replaced: str = ""
    """For a replacement, what `text` takes the place of."""


class CallReading(NamedTuple):
    tool: str
    path: str
    arguments: list[Argument]
    """Every argument but the path, so that nothing which is sent goes unshown."""

    @property
    def changed_files(self) -> tuple[str, ...]:
        writes = (ArgumentKind.FILE, ArgumentKind.REPLACEMENT)
        files = [self.path] if any(each.kind in writes for each in self.arguments) else []
        for each in self.arguments:
            # A shell command may hold a patch as its input.
            if each.kind is ArgumentKind.PATCH or "*** Begin Patch" in each.text[:400]:
                files += _PATCHED_FILE.findall(each.text) or [self.path]
        return tuple(dict.fromkeys(filter(None, files)))

    def outline(self, call_id: str = "") -> CallOutline:
        changed = self.changed_files
        is_file = not changed and "." in file_name(self.path) and not self._topic()
        name = ": ".join(filter(None, [_tool_name(self.tool), self._subject(changed)]))
        return CallOutline(call_id, name, changed, self.path if is_file else None)

    def _topic(self) -> str:
        for each in self.arguments:
            if each.kind is ArgumentKind.COMMAND:
                folder = _CHANGE_OF_FOLDER.match(each.text)
                return each.text[folder.end() if folder else 0 :]
        texts = {_plain(each.key): each.text for each in self.arguments}
        if in_code := _COMMAND_IN_CODE.search(texts.get("", "")):
            return str(json.loads(in_code[1]))
        return next((texts[key] for key in _TOPIC_KEYS if key in texts), "")

    def _subject(self, changed: tuple[str, ...]) -> str:
        if len(changed) > 1:
            return excerpt(", ".join(map(file_name, changed)))
        if not changed and (topic := self._topic()):
            return excerpt(topic)
        if path := changed[0] if changed else self.path:
            return _end_of_path(path)
        texts = (each.text for each in self.arguments if not each.text.startswith(("[", "{")))
        return excerpt(next(texts, ""))


@lru_cache(64)
def _tool_name(tool: str) -> str:
    return excerpt(tool, 40)


def file_name(path: str) -> str:
    return re.split(r"[/\\]", path.rstrip("/\\"))[-1]


def _end_of_path(path: str) -> str:
    """The end tells files apart, so it is the start that is left out."""
    if len(path) <= _LONGEST_PATH_IN_A_NAME:
        return excerpt(path)
    folders = re.compile(r"[/\\]").search(path, len(path) - _LONGEST_PATH_IN_A_NAME)
    return "…" + excerpt(path[folders.start() :]) if folders else excerpt(file_name(path))


def read_call(tool: str, arguments: str) -> CallReading:
    """`arguments` is a JSON object, or else free text."""
    try:
        members = json.loads(arguments)
        if isinstance(members, dict):
            return _read_members(tool, members)
    except (ValueError, RecursionError):
        pass
    return CallReading(tool, "", list(_read_free_text(arguments)))


def _read_free_text(text: str) -> Iterator[Argument]:
    if _PATCH_START.match(text):
        yield Argument(ArgumentKind.PATCH, "", text)
    elif text:
        yield Argument(ArgumentKind.OTHER, "", _PATCH_IN_CODE.sub("(the patch below)", text))
        for literal in _PATCH_IN_CODE.findall(text):
            yield Argument(ArgumentKind.PATCH, "", json.loads(literal))


def _plain(key: str) -> str:
    return key.replace("_", "").replace("-", "").lower()


def _read_members(tool: str, members: dict[str, Any]) -> CallReading:
    keys = {_plain(key): key for key, value in members.items() if isinstance(value, str)}
    path_key = next((keys[key] for key in _PATH_KEYS if key in keys), None)
    path = "" if path_key is None else members[path_key]
    rest = {key: value for key, value in members.items() if key != path_key or not path}
    return CallReading(tool, path, list(_arguments(rest, has_path=bool(path))))


def _arguments(members: dict[str, Any], *, has_path: bool) -> Iterator[Argument]:
    pair = _replacement_keys(members)
    for key, value in members.items():
        if pair and key in pair:
            if key == pair[0]:
                yield Argument(ArgumentKind.REPLACEMENT, key, members[pair[1]], value)
        elif isinstance(value, list) and value and all(map(_replacement_keys, value)):
            for each in value:
                yield from _arguments(each, has_path=has_path)
        elif _plain(key) in _COMMAND_KEYS and (command := _command(value, has_path=has_path)):
            yield command._replace(key=key)
        elif not isinstance(value, str):
            yield Argument(ArgumentKind.OTHER, key, json.dumps(value, ensure_ascii=False))
        elif has_path and _plain(key) in _CONTENT_KEYS:
            yield Argument(ArgumentKind.FILE, key, value)
        else:
            kind = ArgumentKind.PATCH if _PATCH_START.match(value) else ArgumentKind.OTHER
            yield Argument(kind, key, value)


def _replacement_keys(members: object) -> tuple[str, str] | None:
    """The keys of an old and a new text."""
    if isinstance(members, dict):
        keys = {_plain(key): key for key, value in members.items() if isinstance(value, str)}
        for old in filter(_OLD_KEY.fullmatch, keys):
            if (new := "replace" if old == "search" else f"new{old[3:]}") in keys:
                return keys[old], keys[new]
    return None


def _command(value: object, *, has_path: bool) -> Argument | None:
    if isinstance(value, list) and value and all(isinstance(word, str) for word in value):
        if len(value) == 2 and _PATCH_START.match(value[1]):
            return Argument(ArgumentKind.PATCH, "", value[1])
        is_script = len(value) == 3 and _SHELL_OPTION.fullmatch(value[1]) and _is_shell(value[0])
        return Argument(ArgumentKind.COMMAND, "", value[2] if is_script else shlex.join(value))
    # Beside a path, one word is an editing tool's operation, such as `view` or `create`.
    if isinstance(value, str) and not (has_path and value.isidentifier()):
        return Argument(ArgumentKind.COMMAND, "", value)
    return None


def _is_shell(program: str) -> bool:
    return file_name(program).lower().removesuffix(".exe").endswith(("sh", "shell", "cmd"))
