"""Tells what an agent put into a user's message from what the person wrote.

Agents wrap such text in a tag of several words, as in `<system-reminder>` or
`<environment_context>`, on lines of its own. A tag of one word is left to the person, who may have
pasted HTML or written `<task>`.
"""

import re
from collections.abc import Iterator

from ctxls.core.spans import Span

_TAG = r"[a-z]++(?:[-_][a-z]++| [a-z]++(?![=-]))++|INSTRUCTIONS|skill"
_HEADING = r"# \S++ instructions\b[^\r\n]*+\s++"
_NOTICE = (
    r"(?:\[(?:Request interrupted|Image)[^\]\r\n]*+\]|Caveat: The messages below[^\r\n]*+"
    r"|Tool loaded\.)"
)
_REMINDER_START = re.compile(
    rf"(?<![^\r\n>])[ \t]*+(?:(?:{_HEADING})?<(?P<tag>{_TAG})(?: [^<>\r\n]*+)?>|{_NOTICE})"
)
_ENDS_ITS_LINE = re.compile(r"[ \t]*+(?![^\r\n<])")
_PERSONS_OWN_TAG = re.compile(r"user[-_](?:query|request|message|prompt|input)|.*[-_]description")
_LEADING_TAG = re.compile(r"\s*<([\w-]+)>(?=.*</\1>)", re.DOTALL)
_RELAYED_WORDS = (
    "The user sent a new message while you were working:",
    "To tell you how to proceed, the user said:",
    "Your questions have been answered:",
    "User has answered your questions:",
    "tool call with the following feedback:",
    '{"answers":',
)
RESULT_LABEL, ERROR_LABEL = "[Tool result:]", "[Tool error:]"
"""One of them opens a tool's result that a fix has turned into user text."""


def is_quoted_result(text: str) -> bool:
    return text.startswith((RESULT_LABEL, ERROR_LABEL))


def relays_the_user(output: str) -> bool:
    """Agents put answers, refusals and messages typed in mid-turn into a tool's result."""
    return any(words in output for words in _RELAYED_WORDS)


def find_reminders(text: str) -> Iterator[Span]:
    position, unclosed = 0, set[str]()
    while found := _REMINDER_START.search(text, position):
        is_inside_a_line = found.start() > position and text[found.start() - 1] == ">"
        tag, position = found["tag"], found.end()
        if is_inside_a_line or tag in unclosed or (tag and _PERSONS_OWN_TAG.fullmatch(tag)):
            continue
        closing = f"</{tag}>" if tag else ""
        end = text.find(closing, position)
        if end < 0:
            unclosed.add(tag)
        elif _ENDS_ITS_LINE.match(text, position := end + len(closing)):
            yield Span(found.start(), position)


def own_words(text: str) -> str:
    """The first stretch of a user's text that is no reminder. Empty if there is none."""
    if is_quoted_result(text):
        return ""
    start, end = 0, len(text)
    for reminder in find_reminders(text):
        if text[start : reminder.start].strip():
            end = reminder.start
            break
        start = reminder.end
    words = text[start:end].strip()
    if wrapper := _LEADING_TAG.match(words):
        return words[wrapper.end() :].removesuffix(f"</{wrapper[1]}>").strip() or words
    return words
