"""What a format offers to the layers above it. An `index` is always that of a block."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from ctxls.core.alignment import common_prefix
from ctxls.core.document import AnyDocument, Block
from ctxls.core.facts import Facts
from ctxls.core.findings import Finding, Report, Rule
from ctxls.core.lines import with_lf
from ctxls.core.outline import Part
from ctxls.core.redaction import Redactions
from ctxls.core.spans import Edit, Span
from ctxls.core.tracker import Tracker

DocumentT = TypeVar("DocumentT", bound=AnyDocument)
FormatName = Literal["text", "structured"]
HighlightKind = Literal["keyword", "number", "type", "property", "string", "macro", "operator"]


class PlainMessage(NamedTuple):
    """A message as the model reads it."""

    role: str
    texts: tuple[str, ...]
    images: tuple[str, ...] = ()
    calls: tuple[str, ...] = ()
    """The name and arguments of each tool call."""
    thinking: tuple[str, ...] = ()
    attachments: tuple[str, ...] = ()
    """A description of each other part, followed by whatever is readable of it."""

    def as_json(self) -> dict[str, Any]:
        always = ("role", "texts", "images")
        return {name: value for name, value in self._asdict().items() if value or name in always}


class Side(StrEnum):
    """The two sides of a merge: the person's draft, and the file on disk."""

    MINE = "mine"
    THEIRS = "theirs"


@dataclass(frozen=True, slots=True)
class Merge(Generic[DocumentT]):
    document: DocumentT
    """Never holds conflict markers: each conflict went to the preferred side."""
    conflicts: tuple[str, ...] = ()
    """One inert phrase for each, such as `turn 3 was changed on both sides`."""


class Completion(NamedTuple):
    label: str
    detail: str
    edit: Edit
    image: str | None = None
    cursor: int | None = None
    """Where typing goes on within the new text, if not at its end."""


class Highlight(NamedTuple):
    """A span on one line. The kinds are among LSP's standard semantic token types."""

    span: Span
    kind: HighlightKind


class Explanation(NamedTuple):
    """What a hover says of a marker. Every line is plain text."""

    span: Span
    title: str
    lines: Sequence[str]


class Cost(NamedTuple):
    """What an edit costs at the next request, in characters."""

    first_block: int
    uncached: int
    """A provider caches a request's prefix, so all from the first change on is paid for again."""
    dropped_thinking: int = 0


def written_sizes(document: AnyDocument, facts: Facts) -> Sequence[int]:
    return document.columns["size"]


def written_cost(document: AnyDocument, facts: Facts) -> Cost | None:
    if facts.accepted is None:
        return None
    old = [block for block in facts.accepted.blocks if block.size]
    new = [(index, block) for index, block in enumerate(document.blocks) if block.size]
    for position, (index, block) in enumerate(new):
        was = old[position].text if position < len(old) else ""
        if was != block.text and with_lf(was).strip() != with_lf(block.text).strip():
            kept = common_prefix(with_lf(was), with_lf(block.text))
            rest = sum(later.size for _, later in new[position + 1 :])
            return Cost(index, min(block.length_with_lf - kept, block.size) + rest)
    return None


def outlined_parts(document: AnyDocument, index: int, facts: Facts) -> Sequence[Part]:
    entry = document.blocks[index].entry
    return entry.parts if entry else ()


@dataclass(frozen=True)
class Format(Generic[DocumentT]):
    name: FormatName
    language_id: str
    noun: str
    """`turn` or `unit`."""
    rules: tuple[Rule, ...]

    parse: Callable[[str], DocumentT]
    parse_block: Callable[[str], Block]
    """Takes the source of one turn or unit."""
    check: Callable[[DocumentT, Facts], Report]
    """The format's own rules, in file order. Runs at every keystroke."""
    read: Callable[[DocumentT, Facts], list[PlainMessage]]
    """The messages that the model would get if the host took this document."""
    origins: Callable[[DocumentT, Facts], list[Sequence[int]]]
    """The blocks behind each message of `read`. It may stop before those that the host adds."""
    complete: Callable[[DocumentT, int, Facts], list[Completion]]
    highlight: Callable[[DocumentT, int], Iterable[Highlight]]
    """The highlights of one block, in order and relative to it."""

    merge: Callable[[DocumentT, DocumentT, DocumentT, Facts, Side], Merge[DocumentT]]
    """Takes base, mine and theirs. Lines that mine left alone keep the bytes of theirs."""
    tracker: Tracker[DocumentT, Any]

    read_part: Callable[[DocumentT, int, Part], str]
    replace_part: Callable[[DocumentT, int, Part, str], list[Edit]]
    delete: Callable[[DocumentT, Collection[int]], list[Edit]]
    move: Callable[[DocumentT, int, int | None], list[Edit]]
    """Puts a block before another, or at the end."""
    insert: Callable[[DocumentT, int | None, PlainMessage], list[Edit]]
    """Adds a turn or a note before a block, or at the end."""
    exchange: Callable[[DocumentT, int], Sequence[int]]
    """The blocks of the tool exchange that a block belongs to, or else that block alone."""

    redact: Callable[[str, Redactions], str]
    """The source of a block, with its markers and its structure left whole."""

    sizes: Callable[[DocumentT, Facts], Sequence[int]] = written_sizes
    """What each block adds to a request, with all that it stands for but does not spell out."""
    parts: Callable[[DocumentT, int, Facts], Sequence[Part]] = outlined_parts
    """All that one block sends, in order, where that is more exact than its entry's parts.

    `read_part` takes each of these, and `replace_part` each that is not read-only. Edits of
    different parts never overlap. It is not called at a keystroke.
    """
    is_read_only: Callable[[DocumentT, int, Facts], bool] = lambda *_: False
    """Whether the host would put a block back as it was."""
    cost: Callable[[DocumentT, Facts], Cost | None] = written_cost
    """None if the document is as it was accepted."""
    explain: Callable[[DocumentT, int, Facts], Explanation | None] = lambda *_: None
    """Takes an offset."""
    counterparts: Callable[[DocumentT, int], Sequence[Span]] = lambda *_: ()
    """The call and then the result, if one of them stands at this offset."""
    provider_findings: Callable[[DocumentT, Facts], Iterable[Finding]] = lambda *_: ()
    """Warnings of what an unknown provider may refuse. Where it is known, `check` has them."""
    apply_proposal: Callable[[DocumentT, object], DocumentT] | None = None
    """Takes the arguments of `context_edit`. Raises `CtxlsError` if the host would refuse them."""
    unreadable_reason: str | None = None
    """The host's own name for refusing a file that it cannot read at all."""
    keeps_parts: bool = False
    """An edit leaves calls, results and thinking what they are."""

    def redacted(self, document: DocumentT, redactions: Redactions) -> DocumentT:
        if not redactions:
            return document
        return document.with_texts([self.redact(text, redactions) for text in document.texts()])


AnyFormat = Format[Any]
