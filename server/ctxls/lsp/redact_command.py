"""The command that takes a text, or every credential, out of a context for good."""

import json
from contextlib import suppress
from functools import partial

from ctxls.analysis.differences import edits_between
from ctxls.analysis.snapshot import DocumentSnapshot
from ctxls.core.outline import PartEditing
from ctxls.core.redaction import Redactions
from ctxls.core.spans import Span
from ctxls.lsp import parameters
from ctxls.lsp.edit_commands import apply_edits, current_snapshot, span_of
from ctxls.lsp.open_document import OpenDocument
from ctxls.lsp.positions import Json
from ctxls.lsp.save_commands import follow_file
from ctxls.lsp.server import Server
from ctxls.workspace import context_redaction


async def redact(server: Server, params: parameters.Redact) -> Json:
    mirror = server.mirror(params.uri)
    literals = [params.text.strip()] if params.text is not None else []
    if params.range:
        snapshot = current_snapshot(server, params)[1]
        literals.append(_selected_text(snapshot, span_of(server, snapshot, params.range)))
    rules = Redactions(tuple(literals), params.secrets)
    report = await mirror.write(
        lambda: context_redaction.redact(mirror.live, rules, purge=params.purge)
    )
    if params.purge:
        mirror.erased |= rules
    await server.inspect_again(mirror)
    for document in server.documents_of(mirror):
        if not document.is_guarded:
            await follow_file(server, mirror, document, None)
            if not document.buffer.document.equals_but_for_line_ends(document.buffer.base):
                await _erase_from(server, document)
    server.warn(report.message)
    return {"message": report.message, "complete": report.is_complete}


async def erase(server: Server, params: parameters.FileParameters) -> None:
    await _erase_from(server, server.document(params.uri))


async def erase_text(server: Server, params: parameters.EraseText) -> str:
    rules = server.mirror(params.uri).erased
    return await server.compute(lambda: rules.text(params.text))


async def _erase_from(server: Server, document: OpenDocument) -> None:
    """Takes what was purged out of a modified buffer, whose editor would keep it in backups."""
    if not (document.mirror and (rules := document.mirror.erased)):
        return
    version, snapshot = document.version, document.snapshot(server.window)
    base = document.buffer.known_base
    redacted = partial(snapshot.format.redacted, redactions=rules)
    edits = await server.compute(
        lambda: edits_between(snapshot.document, redacted(snapshot.document))
    )
    if (
        edits
        and await apply_edits(server, document.uri, version, snapshot, edits, "Redact")
        and base
    ):
        document.buffer.saved(await server.compute(lambda: redacted(base)))


def _selected_text(snapshot: DocumentSnapshot, span: Span) -> str:
    """As the model reads it: inside JSON, the escapes are undone."""
    document = snapshot.document
    text, index = document.slice(*span).strip(), document.index_at(span.start)
    here = span.shifted(-document.starts[index])
    parts = [part for part in snapshot.parts_at(index) if part.span.touches(here)]
    if snapshot.format.name == "structured" or any(
        p.editing is PartEditing.JSON_OBJECT for p in parts
    ):
        with suppress(ValueError):
            return str(json.loads(f'"{text}"'))
    return text
