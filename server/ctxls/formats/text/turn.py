"""One block of a `context.txt`: a header with its body, or the text before the first header."""

import re
from functools import cached_property

from ctxls.core.calls import read_call
from ctxls.core.document import Block
from ctxls.core.encoding import first_undecodable
from ctxls.core.inert import excerpt
from ctxls.core.lines import BOM, LINE_END, with_lf
from ctxls.core.outline import Entry, ImageReference, Part, PartKind, summary_of_calls
from ctxls.core.reminders import own_words
from ctxls.core.spans import Span
from ctxls.core.tokens import size_of
from ctxls.formats.text import syntax
from ctxls.formats.text.marks import MarkerLine, MarkKind, find_marks

CALL_LINE = re.compile(r'(?<![^\r\n])([\w.-]{1,64}) (\{["}][^\r\n]*)')
_LONGEST_COUNTED_NUMBER = 15
_ID_START, _ID_END = len("[[CTX_IMAGE "), len(syntax.image_line("0" * 64)) - len("]]")


class Turn(Block):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.start = int(text.startswith(BOM))
        self.header = syntax.HEADER.match(text, self.start)
        self.body_start = self.start
        self.role = "user"
        self.number: str | None = None
        if self.header:
            line_end = LINE_END.match(text, self.header.end())
            self.body_start = line_end.end() if line_end else self.length
            self.role = self.header["role"].lower()
            # Kept as text: a label may have more digits than `int` accepts.
            self.number = self.header["number"].lstrip("0") or "0"
        self.voice = "a" if self.role == "assistant" else "t" if self.is_tool else "u"
        """One letter, so that a pattern can read the roles of a whole document."""

    @property
    def is_tool(self) -> bool:
        return self.role in syntax.TOOL_ROLES

    @property
    def counted_number(self) -> int:
        """0 if it has no number, or one too long to count on from."""
        return (
            int(self.number) if self.number and len(self.number) <= _LONGEST_COUNTED_NUMBER else 0
        )

    @property
    def resulting_role(self) -> str:
        return "assistant" if self.role == "assistant" else "user"

    @property
    def implied_role(self) -> str | None:
        """The only role that fits what it holds, if its markers tell."""
        return None

    @property
    def label(self) -> str:
        return f"turn {excerpt(self.number, 12)}" if self.number else "the opening text"

    @property
    def head(self) -> Span:
        return Span(*self.header.span()) if self.header else Span(self.start, self.start)

    @property
    def header_text(self) -> str:
        return self.header[0].rstrip() if self.header else ""

    @property
    def body(self) -> str:
        """Trimmed and with LF, but still escaped."""
        return with_lf(self.text[self.body_start :]).strip()

    @cached_property
    def fingerprint(self) -> int:
        """Equal for turns that differ at most in line ends."""
        return hash(with_lf(self.text))

    @cached_property
    def content(self) -> int:
        """Equal for turns that the model would read alike, whatever their labels."""
        return hash((self.resulting_role, self.body))

    @cached_property
    def undecodable(self) -> int | None:
        return first_undecodable(self.text)

    @cached_property
    def marks(self) -> tuple[MarkerLine, ...]:
        return find_marks(self.text, self.body_start)

    @cached_property
    def images(self) -> tuple[ImageReference, ...]:
        return tuple(
            ImageReference(mark.line[_ID_START:_ID_END], mark.span)
            for mark in self.marks
            if mark.kind is MarkKind.IMAGE
        )

    @cached_property
    def size(self) -> int:
        references = sum(image.span.end - image.span.start for image in self.images)
        return size_of(max(len(self.body) - references, 0), len(self.images))

    @cached_property
    def is_plain(self) -> bool:
        """No rule that reads a single turn has anything to say about it."""
        return bool(self.size) and not self.marks and self.role in syntax.KNOWN_ROLES

    def pieces(self) -> list[str | ImageReference]:
        """What the model reads: trimmed texts, and the images between them."""
        pieces: list[str | ImageReference] = []
        position = self.body_start
        for image in self.images:
            pieces += (self._read(position, image.span.start), image)
            position = image.span.end
        pieces.append(self._read(position, self.length))
        return [piece for piece in pieces if piece]

    def _read(self, start: int, end: int) -> str:
        return with_lf(syntax.unescape(self.text[start:end])).strip()

    @cached_property
    def entry(self) -> Entry | None:
        if not self.header and not self.size:
            return None
        texts = [piece for piece in self.pieces() if isinstance(piece, str)]
        words = next(filter(None, map(own_words, texts)), "") if self.role == "user" else ""
        call_lines = CALL_LINE.findall(self.text) if self.voice == "a" else []
        calls = tuple(read_call(*each).outline() for each in call_lines)
        nothing = "(image)" if self.images else "(empty)"
        body = Span(self.body_start, max(len(self.text.rstrip()), self.body_start))
        text_size = self.size - size_of(0, len(self.images))
        kind = PartKind.OUTPUT if self.is_tool else PartKind.TEXT
        return Entry(
            label=self.label,
            role=self.header["role"] if self.header else "user",
            head=self.head,
            summary=summary_of_calls(calls) or excerpt(words or next(iter(texts), nothing)),
            parts=(Part("body", self.role, body, text_size, kind),),
            tools=tuple(tool for tool, _ in call_lines),
            images=self.images,
            calls=calls,
            answers="" if self.is_tool else None,
            is_prompt=self.role == "user" and bool(words or (self.images and not texts)),
        )
