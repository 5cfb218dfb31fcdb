"""Commands and requests that end in a guarded save, and the reads that give them their base."""

from collections.abc import Callable

from ctxls.analysis.differences import edits_between
from ctxls.core.document import AnyDocument
from ctxls.core.encoding import well_formed
from ctxls.core.errors import CtxlsError
from ctxls.core.inert import excerpt
from ctxls.core.line_merge import keep_line_ends
from ctxls.core.outline import Entry, Part
from ctxls.lsp import parameters
from ctxls.lsp.editing import apply_edits
from ctxls.lsp.mirror import Mirror
from ctxls.lsp.open_document import OpenDocument
from ctxls.lsp.positions import Json
from ctxls.lsp.server import Server
from ctxls.workspace import history, saving
from ctxls.workspace.saving import SaveResult, SaveStatus

_LOST_BASE = (
    "Not saved: the text that this tab started from is no longer on record, so the agent's turns "
    "could not be kept. Copy your changes, then reopen the file."
)


def _as_json(result: SaveResult) -> Json:
    return {"status": result.status, "message": result.message}


async def save(server: Server, params: parameters.Save) -> Json:
    document = server.document(params.uri)
    if (mirror := document.mirror) is None:
        return _as_json(SaveResult(SaveStatus.REFUSED, "Not saved: this document is not a file."))
    # A second save must wait for the base that the first one leaves.
    async with document.saving:
        base, draft = document.buffer.base, document.buffer.document
        result = await server.write(
            lambda: saving.save(mirror.live, base, draft, force=params.force, prefer=params.prefer)
        )
        if result.succeeded and document.buffer.base is base:
            document.buffer.saved(draft)
        return await _conclude(server, mirror, result, document)


async def _conclude(
    server: Server, mirror: Mirror, result: SaveResult, document: OpenDocument | None
) -> Json:
    server.take_look(mirror, result.look)
    if not result.succeeded:
        server.warn(result.message)
    elif document and not document.is_guarded:
        await _bring_up_to_date(server, mirror, document)
    return _as_json(result)


async def _bring_up_to_date(server: Server, mirror: Mirror, document: OpenDocument) -> None:
    """Leaves alone a buffer that was typed in meanwhile: its next save merges again."""
    buffer, version, snapshot = document.buffer, document.version, document.snapshot(server.window)
    if mirror.look and mirror.look.on_disk:
        buffer.offer(mirror.look.document)
        server.store_base(document)
        if buffer.document.equals_but_for_line_ends(buffer.base):
            current = (
                mirror.look.document
                if buffer.document.has_bom
                else mirror.look.document.without_bom()
            )
            if edits := await server.compute(lambda: edits_between(snapshot.document, current)):
                await apply_edits(
                    server, document.uri, version, snapshot, edits, "Follow the agent"
                )


async def restore(server: Server, params: parameters.Restore) -> Json:
    mirror = server.mirror(params.uri)

    def work() -> SaveResult:
        look = mirror.live.look()
        draft = history.restored(mirror.live, look, params.revision)
        return saving.save(mirror.live, look.document, draft, force=params.force)

    return await _conclude(
        server, mirror, await server.write(work), server.documents.get(params.uri)
    )


async def reapply(server: Server, params: parameters.Save) -> Json:
    mirror = server.mirror(params.uri)
    result = await server.write(lambda: history.reapply(mirror.live, params.prefer))
    return await _conclude(server, mirror, result, server.documents.get(params.uri))


async def read(server: Server, params: parameters.OfFile) -> Json:
    mirror = server.mirror(params.uri)
    look = await server.write(mirror.live.look)
    server.take_look(mirror, look)
    document = look.document.without_bom()
    return await server.write(
        lambda: {"text": well_formed(document.text), "base": mirror.bases.keep(document)}
    )


async def write(server: Server, params: parameters.Write) -> Json:
    document = server.documents.get(params.uri)
    in_editor = document.buffer.document if document else None

    def draft_from(base: AnyDocument) -> AnyDocument:
        # Only our copy of the buffer still knows which characters stand for undecodable bytes.
        if in_editor and "\ufffd" in params.text and well_formed(in_editor.text) == params.text:
            return in_editor
        return (in_editor or base).with_text(params.text)

    answer, draft = await _write(server, params, draft_from)
    if document and draft:
        document.buffer.saved(draft)
        if document.mirror and document.mirror.look and document.mirror.look.on_disk:
            document.buffer.offer(document.mirror.look.document)
    return answer


async def _write(
    server: Server, params: parameters.Write, draft_from: Callable[[AnyDocument], AnyDocument]
) -> tuple[Json, AnyDocument | None]:
    """Also returns the draft, if it was saved."""
    mirror = server.mirror(params.uri)

    def work() -> tuple[SaveResult, str, AnyDocument | None]:
        if (base := mirror.bases.find(params.base)) is None:
            return SaveResult(SaveStatus.REFUSED, _LOST_BASE), params.base, None
        draft = draft_from(base)
        result = saving.save(mirror.live, base, draft, force=params.force, prefer=params.prefer)
        return (
            (result, mirror.bases.keep(draft), draft)
            if result.succeeded
            else (result, params.base, None)
        )

    result, base_name, draft = await server.write(work)
    server.take_look(mirror, result.look)
    return _as_json(result) | {"base": base_name}, draft


def _slot(document: AnyDocument, index: int, part: int) -> tuple[Entry, Part]:
    entry = document.blocks[index].entry if index < len(document.blocks) else None
    if entry is None or part >= len(entry.parts):
        raise CtxlsError("That text is no longer there.")
    return entry, entry.parts[part]


async def read_text(server: Server, params: parameters.ReadText) -> Json:
    mirror = server.mirror(params.uri)
    current = None if params.base else (await server.snapshot(params.uri)).document

    def work() -> Json:
        document = current or mirror.bases.find(params.base or "")
        if document is None:
            raise CtxlsError("That text is no longer on record. Open it again from its file.")
        entry, part = _slot(document, params.entry, params.part)
        return {
            "text": well_formed(mirror.live.format.read_part(document, params.entry, part)),
            "title": excerpt(f"{entry.label} {part.name} {part.tool or part.role}"),
            "base": params.base or mirror.bases.keep(document),
        }

    return await server.write(work)


async def write_text(server: Server, params: parameters.WriteText) -> Json:
    format = server.mirror(params.uri).live.format

    def draft_from(base: AnyDocument) -> AnyDocument:
        part = _slot(base, params.entry, params.part)[1]
        old = format.read_part(base, params.entry, part)
        text = keep_line_ends(well_formed(old), params.text)
        if text == well_formed(old):
            return base
        return base.with_edits(format.replace_part(base, params.entry, part, text))

    return (await _write(server, params, draft_from))[0]
