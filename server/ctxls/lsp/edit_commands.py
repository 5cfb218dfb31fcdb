"""Commands that change a buffer, each by one undoable edit."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from ctxls.analysis import actions, recovery
from ctxls.analysis.checker import check
from ctxls.analysis.differences import edits_between
from ctxls.analysis.fixer import fix_all as apply_fixes
from ctxls.analysis.snapshot import DocumentSnapshot
from ctxls.analysis.trim_plan import TrimPlan, plan_trim, trim_exactly
from ctxls.core.document import AnyDocument
from ctxls.core.errors import CtxlsError
from ctxls.core.findings import Severity, Verdict
from ctxls.core.inert import counted
from ctxls.core.spans import Edit, Span
from ctxls.lsp import parameters
from ctxls.lsp.code_actions import workspace_edit
from ctxls.lsp.positions import Json
from ctxls.lsp.server import Server
from ctxls.store.moved_outputs import outputs_folder, write_outputs
from ctxls.workspace.deleted import find_deleted
from ctxls.workspace.outputs import read_output

_EDITOR_PATIENCE_SECONDS = 10
_STALE = "The text has changed meanwhile. Try again."
_MOST_TRIM_ATTEMPTS = 3


class _NotAppliedError(CtxlsError):
    pass


async def apply_edits(
    server: Server,
    uri: str,
    version: int,
    snapshot: DocumentSnapshot,
    edits: Sequence[Edit],
    label: str,
) -> bool:
    """False if the editor cannot or will not, or if the buffer is no longer at `version`."""
    document = server.documents.get(uri)
    if (
        not server.supports("workspace.apply_edit")
        or document is None
        or document.version != version
        or document.edited_version == version
    ):
        return False
    document.edited_version = version
    is_versioned = server.supports("workspace.workspace_edit.document_changes")
    positions = server.positions(snapshot.document)
    edit = workspace_edit(uri, version if is_versioned else None, positions, edits)
    params = server.protocol.structure(
        {"edit": edit, "label": label}, types.ApplyWorkspaceEditParams
    )
    is_applied = False
    with suppress(JsonRpcException, TimeoutError):
        answer = server.workspace_apply_edit_async(params)
        is_applied = (await asyncio.wait_for(answer, _EDITOR_PATIENCE_SECONDS)).applied
    if not is_applied and document.edited_version == version:
        document.edited_version = None
    return is_applied


def current_snapshot(server: Server, params: parameters.Versioned) -> tuple[int, DocumentSnapshot]:
    document = server.document(params.uri)
    if params.version not in (None, document.version):
        raise CtxlsError(_STALE)
    return document.version, document.snapshot(server.window)


async def _finish(
    server: Server, uri: str, version: int, snapshot: DocumentSnapshot, repair: actions.Repair
) -> Json:
    if repair.moves:
        await server.write(lambda: write_outputs(repair.moves))
    if repair.edits and not await apply_edits(
        server, uri, version, snapshot, repair.edits, repair.message
    ):
        raise _NotAppliedError(
            "The editor did not take the edit. If the text changed meanwhile, try again."
        )
    if repair.cursor is None:
        return {"message": repair.message}
    edited = await server.compute(lambda: snapshot.document.with_edits(repair.edits))
    return {"message": repair.message, "cursor": server.positions(edited).position(repair.cursor)}


def span_of(server: Server, snapshot: DocumentSnapshot, range: parameters.Range) -> Span:
    structured = server.protocol.structure(range.as_json(), types.Range)
    return server.positions(snapshot.document).span(structured)


def offset_of(server: Server, document: AnyDocument, position: parameters.Position) -> int:
    return server.positions(document).offset(types.Position(position.line, position.character))


def folder_for(server: Server, uri: str) -> str:
    document = server.documents.get(uri)
    is_file = document is None or document.mirror is not None
    return outputs_folder(server.mirror(uri).live.path if is_file else None)


async def edit(server: Server, params: parameters.EditAction) -> Json:
    version, snapshot = current_snapshot(server, params)
    selection = actions.Selection(snapshot, span_of(server, snapshot, params.range))
    folder = folder_for(server, params.uri)
    repair = await server.compute(
        lambda: actions.perform(selection, params.action, folder, read_output)
    )
    return await _finish(server, params.uri, version, snapshot, repair)


async def fix_all(server: Server, params: parameters.FixAll) -> Json:
    version, snapshot = current_snapshot(server, params)

    def repair() -> actions.Repair:
        fixed = apply_fixes(snapshot, unsafe=params.unsafe)
        report = check(snapshot.of(fixed.document))
        findings = report.findings
        message = f"Fixed {counted(fixed.applied, 'problem')}: {fixed.description}."
        if report.verdict is not Verdict.UNCHANGED:
            message += " Save to send the change."
        if not fixed.applied:
            message = "Nothing can be fixed automatically."
        if errors := sum(finding.severity is Severity.ERROR for finding in findings):
            message += f" That leaves {counted(errors, 'error')} for you to choose a fix for."
        return actions.Repair(message, edits_between(snapshot.document, fixed.document))

    return await _finish(server, params.uri, version, snapshot, await server.compute(repair))


def plan_of(snapshot: DocumentSnapshot, params: parameters.Trim, folder: str) -> TrimPlan:
    if params.ids is not None:
        return trim_exactly(snapshot, params.ids, folder)
    return plan_trim(snapshot, params.target or params.tokens, folder, deep=params.deep)


async def trim(server: Server, params: parameters.Trim) -> Json:
    """Plans again if the agent appends between the plan and the edit."""
    for _ in range(_MOST_TRIM_ATTEMPTS - 1):
        with suppress(_NotAppliedError):
            return await _trim_once(server, params)
    return await _trim_once(server, params)


async def _trim_once(server: Server, params: parameters.Trim) -> Json:
    version, snapshot = current_snapshot(server, params)
    folder = folder_for(server, params.uri)

    def work() -> tuple[actions.Repair, bool]:
        plan = plan_of(snapshot, params, folder)
        return actions.Repair(plan.message, plan.edits, plan.moves), plan.fits

    repair, fits = await server.compute(work)
    answer = await _finish(server, params.uri, version, snapshot, repair)
    if not (fits and repair.moves):
        server.warn(repair.message)
    return answer


async def bring_back(server: Server, params: parameters.BringBack) -> Json:
    version, snapshot = current_snapshot(server, params)
    live = server.mirror(params.uri).live

    def repair() -> actions.Repair:
        for deleted in find_deleted(live, snapshot):
            if deleted.id == params.id:
                edits = recovery.bring_back(snapshot, deleted)
                return actions.Repair(f"Bring back a message from {deleted.source}", edits)
        raise CtxlsError("That message is no longer among the deleted ones.")

    found = await server.compute(repair)
    if first := min(found.edits, default=None):
        padding = len(first.text) - len(first.text.lstrip(" \t\r\n,"))
        found = found._replace(cursor=first.start + padding)
    return await _finish(server, params.uri, version, snapshot, found)
