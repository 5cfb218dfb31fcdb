"""Quick fixes, Fix All, and the repairs of turns and units."""

from collections.abc import Iterable, Iterator
from itertools import islice

from lsprotocol import types

from ctxls.analysis import actions
from ctxls.analysis.checking import check
from ctxls.analysis.differences import edits_between
from ctxls.analysis.fixing import fix_all
from ctxls.core.inert import excerpt
from ctxls.core.spans import Edit, Span
from ctxls.formats.shared_rules import NEAR_BUDGET, OVER_BUDGET
from ctxls.lsp.diagnostics import diagnostic
from ctxls.lsp.document_request import DocumentRequest
from ctxls.lsp.positions import Json, Positions

QUICK_FIX, FIX_ALL, REWRITE = KINDS = ("quickfix", "source.fixAll.ctxls", "refactor.rewrite")
_MOST_FINDINGS_WITH_FIXES = 50
_MOST_SLOTS = 8
_MOST_INLINE_ENTRIES = 100
_MOST_INLINE_CHARACTERS = 50_000


def code_actions(request: DocumentRequest, params: types.CodeActionParams) -> list[Json]:
    span = request.positions.span(params.range)
    only = [getattr(kind, "value", kind) for kind in params.context.only or ()]

    def wants(kind: str) -> bool:
        return not only or any(f"{kind}.".startswith(f"{each}.") for each in only)

    found: list[Json] = []
    if wants(QUICK_FIX):
        found += _quick_fixes(request, span)
    # An editor asks at every move of the cursor, and must not pay for Fix All each time.
    is_automatic = params.context.trigger_kind == types.CodeActionTriggerKind.Automatic
    if wants(FIX_ALL) and (only or not is_automatic):
        found += _fix_all(request)
    if wants(REWRITE):
        found += _repairs(request, span)
    return found


def workspace_edit(
    uri: str, version: int | None, positions: Positions, edits: Iterable[Edit]
) -> Json:
    """With a version, the editor refuses it once the buffer has moved on."""
    text_edits = [positions.text_edit(edit) for edit in sorted(edits, key=lambda edit: edit[:2])]
    if version is None:
        return {"changes": {uri: text_edits}}
    return {
        "documentChanges": [{"textDocument": {"uri": uri, "version": version}, "edits": text_edits}]
    }


def _command(kind: str, title: str, command: str, argument: Json) -> Json:
    return {
        "title": title,
        "kind": kind,
        "command": {"title": title, "command": command, "arguments": [argument]},
    }


def _quick_fixes(request: DocumentRequest, span: Span) -> Iterator[Json]:
    document = request.snapshot.document
    first, last = map(document.line_at, span)
    lines = Span(document.line_start(first), document.line_span(last).end)
    findings = check(request.snapshot).findings
    near = [each for each in findings if each.span.touches(span)]
    near = near or [each for each in findings if each.span.touches(lines)]
    for finding in near[:_MOST_FINDINGS_WITH_FIXES]:
        about = {"diagnostics": [diagnostic(finding, request.positions)]}
        for rank, fix in enumerate(finding.fixes()):
            edit = workspace_edit(request.uri, request.edit_version, request.positions, fix.edits)
            preferred = rank == 0 and fix.automatic
            yield {
                "title": fix.title,
                "kind": QUICK_FIX,
                "isPreferred": preferred,
                "edit": edit,
            } | about
        if finding.rule in (OVER_BUDGET.name, NEAR_BUDGET.name):
            command = "ctxls.fitToBudget" if request.settings.editor_commands else "ctxls.trim"
            title = "Fit to budget: move old tool outputs to files"
            yield _command(QUICK_FIX, title, command, {"uri": request.uri}) | about
    if request.can_reapply and not request.settings.editor_commands:
        yield _command(QUICK_FIX, "Reapply the lost edit", "ctxls.reapply", {"uri": request.uri})


def _fix_all(request: DocumentRequest) -> Iterator[Json]:
    fixed = fix_all(request.snapshot)
    if fixed.applied:
        edits = edits_between(request.snapshot.document, fixed.document)
        edit = workspace_edit(request.uri, request.edit_version, request.positions, edits)
        yield {"title": "Apply all safe fixes", "kind": FIX_ALL, "edit": edit}


def _repairs(request: DocumentRequest, span: Span) -> Iterator[Json]:
    selection = actions.Selection(request.snapshot, span)
    if request.settings.editor_commands and request.snapshot.format.name == "structured":
        for index, part in islice(selection.parts, _MOST_SLOTS):
            address = {"entry": index, "part": selection.entries[index].parts.index(part)}
            title = f"Open {excerpt(part.name)} ({excerpt(part.role)}) as plain text"
            yield _command(REWRITE, title, "ctxls.openText", {"uri": request.uri, **address})
    place = {"uri": request.uri, "version": request.version, "range": request.positions.range(span)}
    for action, title in actions.available(selection):
        edits = _small_edits(selection, action)
        if edits is None:
            yield _command(REWRITE, title, "ctxls.edit", place | {"action": action})
        elif edits:
            edit = workspace_edit(request.uri, request.edit_version, request.positions, edits)
            yield {"title": title, "kind": REWRITE, "edit": edit}


def _small_edits(selection: actions.Selection, action: actions.Action) -> list[Edit] | None:
    """None for a repair that writes files, or is too large to send at every move of the cursor."""
    if action is actions.Action.MOVE_OUTPUT or len(selection.entries) > _MOST_INLINE_ENTRIES:
        return None
    edits = actions.edits_of(selection, action)
    return edits if sum(len(edit.text) for edit in edits) <= _MOST_INLINE_CHARACTERS else None
