"""Reads and saves one slot of a structured document as plain text."""

import re
from itertools import count

from ctxls.core.document import AnyDocument
from ctxls.core.encoding import well_formed
from ctxls.core.errors import CtxlsError
from ctxls.core.inert import excerpt
from ctxls.core.line_merge import keep_line_ends
from ctxls.core.outline import Entry, Part
from ctxls.lsp import parameters
from ctxls.lsp.mirror import Mirror
from ctxls.lsp.positions import Json
from ctxls.lsp.saving import stored, write_draft
from ctxls.lsp.server import Server

_LINE_OF_THE_FILE = re.compile(r"^Not saved: line \d+ ")


def _slot(document: AnyDocument, index: int, part: int) -> tuple[Entry, Part]:
    entry = document.blocks[index].entry if index < len(document.blocks) else None
    if entry is None or part >= len(entry.parts):
        raise CtxlsError("That text is no longer there.")
    return entry, entry.parts[part]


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
        entry, part = _slot(document, params.entry, params.part)
        return {
            "text": _shown(mirror.live.format.read_part(document, params.entry, part)),
            "title": excerpt(f"{entry.label} {part.name} {part.tool or part.role}"),
            "base": params.base or mirror.bases.keep(document),
        }

    return await mirror.write(work)


async def write_text(server: Server, params: parameters.WriteText) -> Json:
    mirror = server.mirror(params.uri)
    format = mirror.live.format

    def draft_from(base: AnyDocument) -> AnyDocument:
        part = _slot(base, params.entry, params.part)[1]
        old = format.read_part(base, params.entry, part)
        typed = params.text.replace(_stand_in_for_nul(old), "\0") if "\0" in old else params.text
        text = keep_line_ends(well_formed(old), typed)
        if text == well_formed(old):
            return base
        return base.with_edits(format.replace_part(base, params.entry, part, text))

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
        part = _slot(theirs, params.entry, params.part)[1]
        text = mirror.live.format.read_part(theirs, params.entry, part)
    return mirror.bases.keep(mirror.live.format.parse(_shown(text)))
