"""Reads and saves one slot as plain text: a text of a unit, or a string argument of a call."""

import re
from contextlib import suppress
from itertools import count

from ctxls.analysis import arguments
from ctxls.analysis.snapshot import DocumentSnapshot
from ctxls.core.document import AnyDocument
from ctxls.core.encoding import well_formed
from ctxls.core.errors import CtxlsError
from ctxls.core.facts import Facts
from ctxls.core.format import AnyFormat
from ctxls.core.inert import excerpt
from ctxls.core.line_merge import keep_line_ends
from ctxls.lsp import parameters
from ctxls.lsp.mirror import Mirror
from ctxls.lsp.positions import Json
from ctxls.lsp.save_commands import stored, write_draft
from ctxls.lsp.server import Server

_LINE_OF_THE_FILE = re.compile(r"^Not saved: line \d+ ")


class _Slot:
    def __init__(
        self,
        format: AnyFormat,
        document: AnyDocument,
        address: parameters.ReadText | parameters.WriteText,
    ) -> None:
        self._format, self._document = format, document
        self._index, self._path = index, path = address.entry, address.argument
        entry = document.blocks[index].entry if index < len(document.blocks) else None
        parts = entry.parts if entry else ()
        if entry and path is not None:
            parts = tuple(
                arguments.editable_calls(DocumentSnapshot(format, document, Facts()), index)
            )
        if entry is None or address.part >= len(parts):
            raise CtxlsError("That text is no longer there.")
        self._part = part = parts[address.part]
        self._whole = format.read_part(document, index, part)
        self.text = self._whole if path is None else arguments.read_argument(self._whole, path)
        name = part.name if path is None else arguments.name_of(path)
        self.title = excerpt(f"{entry.label} {name} {part.tool or part.role}")

    def replaced_by(self, text: str) -> AnyDocument:
        if self._path is not None:
            text = arguments.with_argument(self._whole, self._path, text)
        edits = self._format.replace_part(self._document, self._index, self._part, text)
        return self._document.with_edits(edits)


def _stand_in_for_nul(text: str) -> str:
    """An editor takes a text with NUL for a binary file, and does not open it."""
    return next(each for each in map(chr, count(ord("\N{SYMBOL FOR NULL}"))) if each not in text)


def _shown(text: str) -> str:
    return well_formed(text).replace("\0", _stand_in_for_nul(text))


async def read_text(server: Server, params: parameters.ReadText) -> Json:
    mirror = server.mirror(params.uri)
    current = None if params.base else (await server.snapshot(params.uri)).document

    def work() -> Json:
        document = current or stored(mirror, params.base or "")
        slot = _Slot(mirror.live.format, document, params)
        return {
            "text": _shown(slot.text),
            "title": slot.title,
            "base": params.base or mirror.bases.keep(document),
        }

    return await mirror.write(work)


async def write_text(server: Server, params: parameters.WriteText) -> Json:
    mirror = server.mirror(params.uri)

    def draft_from(base: AnyDocument) -> AnyDocument:
        slot = _Slot(mirror.live.format, base, params)
        old = slot.text
        typed = params.text.replace(_stand_in_for_nul(old), "\0") if "\0" in old else params.text
        text = keep_line_ends(well_formed(old), typed)
        return base if text == well_formed(old) else slot.replaced_by(text)

    answer = (await write_draft(server, params, draft_from))[0]
    # A slot's tab does not show the file's lines.
    if answer.pop("error", None):
        answer["message"] = _LINE_OF_THE_FILE.sub("Not saved: the file ", answer["message"])
    if conflict := answer.get("conflict"):
        conflict["theirs"] = await mirror.write(
            lambda: _keep_their_text(mirror, params, conflict["theirs"])
        )
    return answer


def _keep_their_text(mirror: Mirror, params: parameters.WriteText, their_draft: str) -> str:
    """Stores just the slot's text in their version, which is empty if they removed its unit."""
    base, theirs, text = stored(mirror, params.base), stored(mirror, their_draft), ""
    if len(theirs.blocks) == len(base.blocks):
        with suppress(CtxlsError):
            text = _Slot(mirror.live.format, theirs, params).text
    return mirror.bases.keep(mirror.live.format.parse(_shown(text)))
