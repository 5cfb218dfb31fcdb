"""Commands and requests that end in a guarded save, and the reads that give them their base."""

from collections.abc import Callable

from ctxls.analysis.differences import edits_between
from ctxls.analysis.line_changes import line_changes
from ctxls.analysis.typed_turns import find_typed_turns
from ctxls.analysis.unfinished import find_unfinished
from ctxls.core.document import AnyDocument
from ctxls.core.encoding import well_formed
from ctxls.core.errors import CtxlsError
from ctxls.lsp import parameters
from ctxls.lsp.edit_commands import apply_edits, offset_of
from ctxls.lsp.mirror import Mirror
from ctxls.lsp.open_document import OpenDocument
from ctxls.lsp.positions import Json
from ctxls.lsp.server import Server
from ctxls.workspace import guarded_save, lost_changes, restore_plan
from ctxls.workspace.guarded_save import SaveResult, SaveStatus
from ctxls.workspace.live_file import FileState

_LOST_BASE = (
    "Not saved: the text that this tab started from is no longer on record, so the agent's turns "
    "could not be kept. Copy your changes, then reopen the file."
)
_BEING_TYPED = (
    "What you type in {} stays in this tab. It reaches the agent when the cursor or the focus "
    "leaves it, or at Save, Step or Resume."
)


def _as_json(result: SaveResult) -> Json:
    answer: Json = {"status": result.status, "message": result.message}
    return answer | ({"canForce": True} if result.can_force else {})


def _waiting(message: str) -> Json:
    return {"status": "waiting", "message": message}


def _being_typed(label: str) -> Json:
    return _waiting(_BEING_TYPED.format(label)) | {"typed": label}


def _shown(mirror: Mirror, tab: str, params: parameters.Save) -> str | None:
    """A side that the person chooses answers the last question, and no later one."""
    return params.shown or mirror.conflict_tokens.get(tab)


def _describe(
    server: Server, mirror: Mirror, tab: str, result: SaveResult, draft: AnyDocument
) -> Json:
    answer = _as_json(result)
    if result.error_offset is not None:
        answer["error"] = server.positions(draft).position(result.error_offset)
    if result.conflict:
        mirror.conflict_tokens[tab] = result.conflict.token
        theirs = mirror.bases.keep(result.conflict.their_draft())
        answer["conflict"] = {"token": result.conflict.token, "theirs": theirs}
    elif result.succeeded:
        mirror.conflict_tokens.pop(tab, None)
    return answer


async def save(server: Server, params: parameters.Save) -> Json:
    document = server.document(params.uri)
    if (mirror := document.mirror) is None:
        return _as_json(SaveResult(SaveStatus.REFUSED, "Not saved: this document is not a file."))
    # A second save must wait for the base that the first one leaves.
    async with document.saving:
        base, draft = document.buffer.known_base, document.buffer.document

        def work() -> tuple[SaveResult, Json]:
            shown = _shown(mirror, params.uri, params)
            result = guarded_save.save(
                mirror.live, base, draft, force=params.force, prefer=params.prefer, shown=shown
            )
            return result, _describe(server, mirror, params.uri, result, draft)

        result, answer = await mirror.write(work)
        # A draft that gave way is not in the file, so undoing back to it must conflict again.
        if result.succeeded and not result.gave_way and document.buffer.known_base is base:
            document.buffer.saved(draft)
        await _conclude(server, mirror, result, document, replaceable=draft)
        return answer


async def _conclude(
    server: Server,
    mirror: Mirror,
    result: SaveResult,
    document: OpenDocument | None,
    replaceable: AnyDocument | None = None,
) -> Json:
    """The buffer follows the file if it is unmodified, or still holds the `replaceable` text."""
    server.take_file_state(mirror, result.file_state)
    if not result.succeeded:
        server.warn(result.message)
    elif document and not document.is_guarded:
        await follow_file(server, mirror, document, replaceable)
    return _as_json(result)


async def follow_file(
    server: Server, mirror: Mirror, document: OpenDocument, replaceable: AnyDocument | None
) -> None:
    """Leaves alone a buffer that was typed in meanwhile: its next save merges again."""
    buffer, version, snapshot = document.buffer, document.version, document.snapshot(server.window)
    if mirror.file_state and mirror.file_state.on_disk:
        buffer.offer(mirror.file_state.document)
        server.store_base(document)
        if buffer.document.equals_but_for_line_ends(replaceable or buffer.base):
            current = (
                mirror.file_state.document
                if buffer.document.has_bom
                else mirror.file_state.document.without_bom()
            )
            if edits := await server.compute(lambda: edits_between(snapshot.document, current)):
                await apply_edits(
                    server, document.uri, version, snapshot, edits, "Follow the agent"
                )


async def plan_restore(server: Server, params: parameters.Restore) -> Json:
    mirror = server.mirror(params.uri)

    def work() -> Json:
        file_state = mirror.live.inspect()
        plan = restore_plan.plan_restore(mirror.live, file_state, params.revision, keep_new=True)
        return {
            "newer": plan.kept,
            "dropped": plan.dropped,
            "base": mirror.bases.keep(plan.replaces),
        }

    return await mirror.write(work)


async def restore(server: Server, params: parameters.Restore) -> Json:
    mirror, document = server.mirror(params.uri), server.documents.get(params.uri)
    in_editor = document.buffer.document if document else None

    def work() -> SaveResult:
        shown = None if params.base is None else stored(mirror, params.base)
        return restore_plan.restore(
            mirror.live, params.revision, keep_new=params.keep_new, shown=shown, force=params.force
        )

    return await _conclude(server, mirror, await mirror.write(work), document, in_editor)


async def reapply(server: Server, params: parameters.Save) -> Json:
    mirror = server.mirror(params.uri)
    result = await mirror.write(lambda: lost_changes.reapply(mirror.live, params.prefer))
    return await _conclude(server, mirror, result, server.documents.get(params.uri))


async def read(server: Server, params: parameters.Read) -> Json:
    mirror = server.mirror(params.uri)
    if (name := params.base) is not None:
        return await mirror.write(
            lambda: {"text": well_formed(stored(mirror, name).text), "base": name}
        )
    file_state = await mirror.write(mirror.live.inspect)
    server.take_file_state(mirror, file_state)
    document = file_state.document.without_bom()
    tab = server.documents.get(params.uri)
    in_editor, version = (tab.buffer.document, tab.version) if tab else (None, None)

    def work() -> Json:
        answer: Json = {"text": well_formed(document.text), "base": mirror.bases.keep(document)}
        if in_editor:
            answer["changes"] = {"version": version, "lines": line_changes(in_editor, document)}
        return answer

    return await mirror.write(work)


def stored(mirror: Mirror, name: str) -> AnyDocument:
    if (document := mirror.bases.find(name)) is None:
        raise CtxlsError("That text is no longer on record. Open it again from its file.")
    return document


async def write(server: Server, params: parameters.Write) -> Json:
    document = server.documents.get(params.uri)
    in_editor = document.buffer.document if document else None

    def draft_from(base: AnyDocument) -> AnyDocument:
        # Only our copy of the buffer still knows which characters stand for undecodable bytes.
        if in_editor and "\ufffd" in params.text and well_formed(in_editor.text) == params.text:
            return in_editor
        return (in_editor or base).with_text(params.text)

    answer, draft = await write_draft(server, params, draft_from)
    if document and draft:
        document.buffer.saved(draft)
        if document.mirror and document.mirror.file_state and document.mirror.file_state.on_disk:
            document.buffer.offer(document.mirror.file_state.document)
    return answer


async def write_draft(
    server: Server, params: parameters.Write, draft_from: Callable[[AnyDocument], AnyDocument]
) -> tuple[Json, AnyDocument | None]:
    """Also returns the draft, if it is the next base."""
    mirror = server.mirror(params.uri)
    find = mirror.bases.find

    def work() -> tuple[Json, FileState | None, AnyDocument | None]:
        base = find(params.base)
        pairs = [(find(each.base), find(each.draft)) for each in params.earlier]
        earlier = [guarded_save.DraftChange(old, new) for old, new in pairs if old and new]
        if base is None or len(earlier) < len(pairs):
            return _as_json(SaveResult(SaveStatus.REFUSED, _LOST_BASE)), None, None
        draft = draft_from(base)
        cursors = [offset_of(server, draft, each) for each in params.cursors]
        typed = find_typed_turns(base, draft, cursors) if params.automatic else None
        draft = typed.rest if typed else draft
        if params.automatic and (unfinished := find_unfinished(base, draft)):
            return _waiting(f"Auto-save waits until {unfinished}."), None, None
        if typed and draft.equals_but_for_line_ends(base):
            return _being_typed(typed.label), None, None
        result = guarded_save.save(
            mirror.live,
            base,
            draft,
            force=params.force,
            prefer=params.prefer,
            shown=_shown(mirror, params.base, params),
            earlier=earlier,
        )
        # The rest may be valid only together with the typed turn, so its refusal can wait too.
        answer = (
            _being_typed(typed.label)
            if typed
            else _describe(server, mirror, params.base, result, draft)
        )
        # A draft that gave way is not in the file, so undoing back to it must conflict again.
        if not result.succeeded or result.gave_way:
            return answer, result.file_state, None
        return answer | {"base": mirror.bases.keep(draft)}, result.file_state, draft

    answer, file_state, draft = await mirror.write(work)
    server.take_file_state(mirror, file_state)
    return {"base": params.base} | answer, draft
