"""Quick fixes, Fix All, and the repairs of turns and units."""

from collections.abc import Iterable, Iterator
from itertools import islice

from lsprotocol import types

from ctxls.analysis import actions
from ctxls.analysis.arguments import arguments_at
from ctxls.analysis.checker import check
from ctxls.analysis.differences import edits_between
from ctxls.analysis.fixer import fix_all
from ctxls.analysis.refusals import token_limit_named
from ctxls.core.findings import Finding
from ctxls.core.inert import excerpt
from ctxls.core.spans import Edit, Span
from ctxls.formats.provider_rules import PROVIDER_REFUSED
from ctxls.formats.shared_rules import NEAR_BUDGET, OVER_BUDGET, SECRET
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
        for action in _fixes_of(request, finding):
            yield action | about
    if any(finding.is_inherited for finding in near):
        title = "Fix everything that the provider refuses"
        yield _command(QUICK_FIX, title, "ctxls.fixAll", {"uri": request.uri, "unsafe": True})
    if request.can_reapply and not request.settings.editor_commands:
        yield _command(QUICK_FIX, "Reapply the lost edit", "ctxls.reapply", {"uri": request.uri})


def _fixes_of(request: DocumentRequest, finding: Finding) -> Iterator[Json]:
    is_redactable = finding.rule == SECRET.name and request.keeps_redactions
    if is_redactable:
        yield _redaction(request, finding) | {"isPreferred": True}
    for rank, fix in enumerate(finding.fixes()):
        edit = workspace_edit(request.uri, request.edit_version, request.positions, fix.edits)
        is_preferred = rank == 0 and fix.automatic and not is_redactable
        title = f"{fix.title}, only here" if is_redactable else fix.title
        yield {"title": title, "kind": QUICK_FIX, "isPreferred": is_preferred, "edit": edit}
    is_too_long = finding.rule == PROVIDER_REFUSED.name and token_limit_named(request.snapshot)
    if is_too_long or finding.rule in (OVER_BUDGET.name, NEAR_BUDGET.name):
        command = "ctxls.fitToBudget" if request.settings.editor_commands else "ctxls.trim"
        title = "Fit to budget: move old tool outputs to files"
        yield _command(QUICK_FIX, title, command, {"uri": request.uri})


def _redaction(request: DocumentRequest, finding: Finding) -> Json:
    """A secret in thinking or in a moved file is not in the text, so only its kind can be named."""
    command = "ctxls.redactSecret" if request.settings.confirms_redaction else "ctxls.redact"
    argument: Json = {"uri": request.uri, "version": request.version}
    document = request.snapshot.document
    index = document.index_at(finding.span.start)
    written = (each.span.shifted(document.starts[index]) for each in document.blocks[index].secrets)
    if finding.span in written:
        argument["range"] = request.positions.range(finding.span)
        return _command(QUICK_FIX, "Redact the secret everywhere, for good", command, argument)
    title = "Redact all credentials everywhere, for good"
    return _command(QUICK_FIX, title, command, argument | {"secrets": True})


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
    if request.settings.opens_arguments:
        index = request.snapshot.document.index_at(span.start)
        for call, argument in arguments_at(request.snapshot, span.start)[:_MOST_SLOTS]:
            slot = {"uri": request.uri, "entry": index, "part": call, "argument": argument.path}
            title = f"Edit {excerpt(argument.name)} as plain text"
            yield _command(REWRITE, title, "ctxls.openText", slot)
    place = {"uri": request.uri, "version": request.version, "range": request.positions.range(span)}
    for action, title in actions.available(selection):
        settings = request.settings
        is_clients = settings.task_commands if action in actions.ON_TASKS else settings.moves_cursor
        if is_clients and action in actions.MOVES_THE_CURSOR:
            yield _command(REWRITE, title, f"ctxls.edit.{action}", place)
            continue
        edits = _small_edits(selection, action)
        if edits is None:
            yield _command(REWRITE, title, "ctxls.edit", place | {"action": action})
        elif edits:
            edit = workspace_edit(request.uri, request.edit_version, request.positions, edits)
            yield {"title": title, "kind": REWRITE, "edit": edit}


def _small_edits(selection: actions.Selection, action: actions.Action) -> list[Edit] | None:
    """None for a repair that uses files, or is too large to send at every move of the cursor."""
    is_large = action in actions.ON_TASKS or len(selection.entries) > _MOST_INLINE_ENTRIES
    if is_large or action in actions.USES_FILES:
        return None
    edits = actions.edits_of(selection, action)
    return edits if sum(len(edit.text) for edit in edits) <= _MOST_INLINE_CHARACTERS else None
