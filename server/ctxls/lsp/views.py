"""Requests behind the editor's views."""

import tempfile
from pathlib import Path

from ctxls.analysis import recovery
from ctxls.analysis.context_map import context_map as map_of
from ctxls.analysis.refusals import refusal_finding, token_limit_named
from ctxls.analysis.sizes import extent_of
from ctxls.analysis.snapshot import DocumentSnapshot
from ctxls.analysis.tasks import find_tasks
from ctxls.analysis.transcript import (
    NamedMessage,
    ReadableText,
    changes_transcript,
    transcript,
    within,
)
from ctxls.core.encoding import well_formed
from ctxls.core.errors import CtxlsError
from ctxls.core.findings import Severity
from ctxls.lsp import parameters
from ctxls.lsp.edit_commands import folder_for, plan_of
from ctxls.lsp.positions import Json
from ctxls.lsp.server import Server
from ctxls.store import disk, places
from ctxls.workspace import history, restore_plan
from ctxls.workspace.deleted import find_deleted
from ctxls.workspace.live_file import LiveFile
from ctxls.workspace.names import name_of
from ctxls.workspace.revision_subjects import revision_subjects


def _live_if_any(server: Server, uri: str) -> LiveFile | None:
    document = server.documents.get(uri)
    return None if document and document.mirror is None else server.mirror(uri).live


def _name(live: LiveFile | None) -> str:
    return name_of(live) if live else ""


def _view(title: str, text: str, revision: int | None = None) -> Json:
    return {"title": title, "text": well_formed(text), "revision": revision}


async def view(server: Server, params: parameters.View) -> Json:
    if params.view in ("messages", "changes"):
        snapshot, live = await server.snapshot(params.uri), _live_if_any(server, params.uri)
        if params.view == "changes":
            return await server.compute(lambda: _changes(live, snapshot, params.task))
        return await server.compute(lambda: _preview(live, snapshot))
    file = server.mirror(params.uri).live
    return await server.compute(lambda: _stored_view(file, params))


def _preview(live: LiveFile | None, snapshot: DocumentSnapshot) -> Json:
    shown, warning = transcript(history.model_messages(live, snapshot)), ""
    if errors := snapshot.format.check(snapshot.document, snapshot.facts).errors:
        line = snapshot.document.line_at(errors[0].span.start) + 1
        warning = f"The host would refuse this text: line {line}: {errors[0].message}\n\n"
    title = " · ".join(filter(None, ["What the model would get", _name(live)]))
    links = _links(snapshot, shown, warning.count("\n"))
    return _view(title, warning + shown.text) | {"links": links}


def _changes(live: LiveFile | None, snapshot: DocumentSnapshot, task: int | None) -> Json:
    messages = history.model_messages(live, snapshot)
    if task is not None:
        messages = within(messages, find_tasks(snapshot, str(task)))
    shown = changes_transcript(snapshot.document, messages)
    title = "Edits and written files" + ("" if task is None else f" of task {task}")
    return _view(title, shown.text) | {"links": _links(snapshot, shown, 0)}


def _links(snapshot: DocumentSnapshot, shown: ReadableText, first_line: int) -> list[Json]:
    document = snapshot.document
    return [
        {
            "line": first_line + line,
            "label": each.label,
            "target": document.line_at(extent_of(document, each.block).start),
        }
        for line, each in shown.headings.items()
        if each.block is not None
    ]


def _stored_view(live: LiveFile, params: parameters.View) -> Json:
    file_state = live.inspect()
    if params.view == "disk":
        return _view("On disk", file_state.document.text)
    if params.view == "audit":
        warning = "Audit log: the original messages. This is not what the model gets.\n\n"
        return _view("Audit log", warning + transcript(map(NamedMessage, live.host.audit())).text)
    if params.view in ("revision", "restored") and params.revision is None:
        raise CtxlsError("Name a revision.")
    if params.view == "restored" and params.revision is not None:
        plan = restore_plan.plan_restore(live, file_state, params.revision, keep_new=True)
        title = f"{history.name_of(params.revision).capitalize()}, with what the agent added since"
        return _view(title, plan.draft.text, params.revision)
    revision, document = history.load_revision(
        live, params.revision if params.view == "revision" else None
    )
    if params.view == "acceptedMessages":
        text = transcript(history.revision_messages(live, revision.number)).text
        return _view(f"Messages of revision {revision.number}", text, revision.number)
    label = history.name_of(revision.number)
    title = f"Accepted {label}" if params.view == "accepted" else label.capitalize()
    return _view(title, document.text, revision.number)


def _history(live: LiveFile | None) -> list[Json]:
    return [each._asdict() for each in history.list_revisions(live, live.inspect())] if live else []


async def revisions(server: Server, params: parameters.FileParameters) -> list[Json]:
    live = server.mirror(params.uri).live

    def work() -> list[Json]:
        rows, subjects = _history(live), revision_subjects(live)
        return [row | {"about": subjects.get(row["revision"], "")} for row in rows]

    return await server.compute(work)


async def context_map(server: Server, params: parameters.FileParameters) -> Json:
    snapshot, live = await server.snapshot(params.uri), _live_if_any(server, params.uri)

    def work() -> Json:
        listed = [] if snapshot.facts.gaps else _history(live)
        past = [each for each in listed if each["revision"] >= 0]
        return map_of(snapshot) | {"name": _name(live), "history": past}

    return await server.compute(work)


async def deleted(server: Server, params: parameters.FileParameters) -> list[Json]:
    snapshot, live = await server.snapshot(params.uri), server.mirror(params.uri).live

    return await server.compute(
        lambda: [recovery.describe(snapshot, each) for each in find_deleted(live, snapshot)]
    )


async def trim_plan(server: Server, params: parameters.Trim) -> Json:
    document = server.documents.get(params.uri)
    version = document.version if document else None
    snapshot, folder = await server.snapshot(params.uri), folder_for(server, params.uri)

    def work() -> Json:
        plan = plan_of(snapshot, params, folder)
        text = well_formed(plan.after.document.text)
        return {
            "message": plan.message,
            "fits": plan.fits,
            "before": snapshot.tokens,
            "after": plan.after.tokens,
            "moves": list(map(plan.describe, plan.chosen)),
            "text": text,
            "version": version,
        }

    return await server.compute(work)


async def contexts(server: Server, params: parameters.Parameters) -> list[Json]:
    found = await server.compute(lambda: server.listing.contexts(server.window))
    return [each.as_json() for each in found]


async def refusal(server: Server, params: parameters.FileParameters) -> Json | None:
    snapshot = await server.snapshot(params.uri)
    finding = await server.compute(lambda: refusal_finding(snapshot))
    if finding is None:
        return None
    return {
        "message": finding.message,
        "range": server.positions(snapshot.document).range(finding.span),
        "edited": finding.severity is not Severity.ERROR,
        "mostTokens": token_limit_named(snapshot),
    }


async def demo(server: Server, params: parameters.Parameters) -> Json:
    def work() -> Json:
        from ctxls.workspace.demo import make_demo  # It brings the whole engine with it.

        disk.make_private_directory(places.demos())
        return {"path": str(make_demo(Path(tempfile.mkdtemp(prefix="demo-", dir=places.demos()))))}

    return await server.write(work)
