"""Commands that change a buffer, each by one undoable edit."""

import asyncio
from collections.abc import Sequence

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from ctxls.analysis import actions, recovery
from ctxls.analysis.snapshot import Snapshot
from ctxls.analysis.trimming import plan_trim
from ctxls.core.errors import CtxlsError
from ctxls.core.spans import Edit
from ctxls.lsp import parameters
from ctxls.lsp.code_actions import workspace_edit
from ctxls.lsp.positions import Json
from ctxls.lsp.server import Server
from ctxls.workspace.history import sources_of_deleted
from ctxls.workspace.outputs import outputs_folder, write_outputs

_EDITOR_PATIENCE_SECONDS = 10
_STALE = "The text has changed meanwhile. Try again."


async def apply_edits(
    server: Server, uri: str, version: int, snapshot: Snapshot, edits: Sequence[Edit], label: str
) -> bool:
    """False if the editor cannot or will not, or if the buffer is no longer at `version`."""
    document = server.documents.get(uri)
    if (
        not server.supports("workspace.apply_edit")
        or document is None
        or document.version != version
    ):
        return False
    is_versioned = server.supports("workspace.workspace_edit.document_changes")
    positions = server.positions(snapshot.document)
    edit = workspace_edit(uri, version if is_versioned else None, positions, edits)
    params = server.protocol.structure(
        {"edit": edit, "label": label}, types.ApplyWorkspaceEditParams
    )
    try:
        answer = server.workspace_apply_edit_async(params)
        return (await asyncio.wait_for(answer, _EDITOR_PATIENCE_SECONDS)).applied
    except (JsonRpcException, TimeoutError):
        return False


def _begin(server: Server, params: parameters.Versioned) -> tuple[int, Snapshot]:
    document = server.document(params.uri)
    if params.version not in (None, document.version):
        raise CtxlsError(_STALE)
    return document.version, document.snapshot(server.window)


async def _finish(
    server: Server, uri: str, version: int, snapshot: Snapshot, repair: actions.Repair
) -> Json:
    if repair.moves:
        await server.write(lambda: write_outputs(repair.moves))
    if repair.edits and not await apply_edits(
        server, uri, version, snapshot, repair.edits, repair.message
    ):
        raise CtxlsError(
            "The editor did not take the edit. If the text changed meanwhile, try again."
        )
    return {"message": repair.message}


def folder_for(server: Server, uri: str) -> str:
    document = server.documents.get(uri)
    is_file = document is None or document.mirror is not None
    return outputs_folder(server.mirror(uri).live.path if is_file else None)


async def edit(server: Server, params: parameters.EditAction) -> Json:
    version, snapshot = _begin(server, params)
    range = server.protocol.structure(params.range.model_dump(), types.Range)
    selection = actions.Selection(snapshot, server.positions(snapshot.document).span(range))
    folder = folder_for(server, params.uri)
    repair = await server.compute(lambda: actions.perform(selection, params.action, folder))
    return await _finish(server, params.uri, version, snapshot, repair)


async def trim(server: Server, params: parameters.Trim) -> Json:
    version, snapshot = _begin(server, params)
    folder = folder_for(server, params.uri)
    plan = await server.compute(lambda: plan_trim(snapshot, params.tokens, folder))
    repair = actions.Repair(plan.message, plan.edits, plan.moves)
    if not (plan.fits and plan.moves):
        server.warn(plan.message)
    return await _finish(server, params.uri, version, snapshot, repair)


async def bring_back(server: Server, params: parameters.BringBack) -> Json:
    version, snapshot = _begin(server, params)
    live = server.mirror(params.uri).live

    def repair() -> actions.Repair:
        for deleted in recovery.find_deleted(snapshot, sources_of_deleted(live, snapshot)):
            if deleted.id == params.id:
                edits = recovery.bring_back(snapshot, deleted)
                return actions.Repair(f"Bring back a message from {deleted.source}", edits)
        raise CtxlsError("That message is no longer among the deleted ones.")

    return await _finish(server, params.uri, version, snapshot, await server.compute(repair))
