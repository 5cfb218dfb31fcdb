"""Which parts an error could mean, by what it names. Its text is untrusted."""

import re
from collections.abc import Callable, Iterator

from ctxls.core.parts import Call, Image, Opaque, Part, Result, Thinking
from ctxls.dialects.providers.mends import with_valid_arguments

Clue = Callable[[Part], bool]

_WORD = re.compile(r"[\w-]+")
_QUOTED_OR_COMPOUND = re.compile(r"""(?<=['"`])[\w.:|-]+(?=['"`])|\b[^\W_]++_[\w-]+""")
# An ID such as `1` would be found in any message.
_SHORTEST_TELLING_ID = 4
_SHORTEST_TELLING_VALUE = 8
_ENDS = re.compile(r"(?<![\w+/=-])([\w+/=-]{4,}+)(?:\.\.\.|…)([\w+/=-]{2,})")
_MISSING_THINKING = re.compile(
    r"(?:reasoning|thinking).{0,60}must be passed back"
    r"|reasoning_content.{0,20}(?:missing|required)|missing.{0,20}reasoning_content",
    re.IGNORECASE,
)
_FILE_KINDS = ("document", "file", "input_file", "fileData", "inlineData")
_KINDS: dict[str, Clue] = {
    r"\(char \d+\)|json|argument": lambda p: isinstance(p, Call) and with_valid_arguments(p) != p,
    r"pdf|document|\bfile": lambda p: isinstance(p, Opaque) and p.kind in _FILE_KINDS,
    r"image|vision|multimodal": lambda p: (
        isinstance(p, Image) or (isinstance(p, Opaque) and "image" in p.kind)
    ),
    r"thinking|reasoning|signature|encrypted": lambda p: isinstance(p, Thinking),
    r"(?:tool|function).?(?:call|use|result|response)|argument": lambda p: isinstance(p, Call),
}


def asks_for_thinking(message: str) -> bool:
    return bool(_MISSING_THINKING.search(message))


def possible_ids(message: str) -> list[str]:
    """In the order that it mentions them."""
    words = [*_WORD.findall(message), *quoted_names(message)]
    return [word for word in words if len(word) >= _SHORTEST_TELLING_ID]


def quoted_names(message: str) -> set[str]:
    return set(_QUOTED_OR_COMPOUND.findall(message))


def id_of(part: Part) -> str:
    match part:
        case Call():
            return part.id
        case Result():
            return part.call_id
    return part.link if isinstance(part, Opaque) else ""


def clues_in(message: str) -> Iterator[Clue]:
    """The most telling first."""
    names, words = quoted_names(message), set(_WORD.findall(message))
    if ends := _ENDS.search(message):
        yield lambda part: _has_ends(part, ends[1], ends[2])
    values = [f':"{name}"' for name in names if len(name) >= _SHORTEST_TELLING_VALUE]
    yield lambda part: isinstance(part, Opaque) and any(each in part.content for each in values)
    yield lambda part: isinstance(part, Call) and part.name in names
    yield lambda part: isinstance(part, Opaque) and part.kind in words
    yield from (clue for word, clue in _KINDS.items() if re.search(word, message, re.IGNORECASE))


def _has_ends(part: Part, start: str, end: str) -> bool:
    if isinstance(part, Thinking):
        return part.signature.startswith(start) and part.signature.endswith(end)
    return isinstance(part, Opaque) and f'"{start}' in part.content and f'{end}"' in part.content
