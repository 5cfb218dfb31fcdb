"""A document that the editor has open."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from lsprotocol import types
from pygls.uris import to_fs_path

from ctxls.analysis.snapshot import DocumentSnapshot
from ctxls.core.document import AnyDocument
from ctxls.core.encoding import well_formed
from ctxls.core.facts import Facts
from ctxls.core.format import AnyFormat
from ctxls.core.limits import MAX_FILE_BYTES
from ctxls.core.spans import Edit
from ctxls.core.tokens import Budget
from ctxls.formats.structured.baseline import of_generation, readable
from ctxls.formats.table import format_of
from ctxls.hosts.host import Description, SyncStatus
from ctxls.hosts.outside import OutsideHost
from ctxls.lsp.mirror import Mirror
from ctxls.lsp.positions import Json, Positions
from ctxls.workspace.buffer import Buffer
from ctxls.workspace.live_file import FileState

GUARDED_SCHEME = "ctxls"


def path_of(uri: str) -> Path | None:
    scheme, _, rest = uri.partition(":")
    if rest.lower().startswith("//localhost/"):
        rest = "//" + rest[len("//localhost") :]
    with suppress(ValueError):
        path = to_fs_path(f"file:{rest}") if scheme.lower() in ("file", GUARDED_SCHEME) else None
        return Path(path) if path and "\0" not in path else None
    return None


@dataclass
class OpenDocument:
    uri: str
    version: int
    format: AnyFormat
    buffer: Buffer
    mirror: Mirror | None
    """None for an untitled document, or any other that is no file."""
    refusal: str | None = None
    """Why this text is not checked at all."""
    last_status: Json | None = None
    stored_base: AnyDocument | None = None
    pulled: list[Json] | None = None
    """The diagnostics that the client last asked for."""
    has_pushed: bool = False
    """It could not be told to ask again, and has been sent newer ones."""
    edited_version: int | None = None
    """The one that our last edit was for. An editor may take two such, and so garble the text."""
    saving: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def is_guarded(self) -> bool:
        """Its editor keeps its base, and saves it through `ctxls/write`."""
        return self.uri.startswith(f"{GUARDED_SCHEME}:")

    @property
    def has_unstored_base(self) -> bool:
        """Once a buffer has been typed in, a restart must not lose what it descends from."""
        was_typed_in = self.stored_base is not None or self.buffer.document is not self.buffer.base
        is_new = self.buffer.known_base not in (None, self.stored_base)
        return was_typed_in and not self.is_guarded and is_new

    def snapshot(self, window: int | None) -> DocumentSnapshot:
        file_state = self.mirror.file_state if self.mirror else None
        facts = file_state.sync_status.facts if file_state else Facts(budget=Budget(window))
        if (
            file_state
            and file_state.on_disk
            and _is_a_generation_behind(self.buffer, file_state.on_disk.document)
        ):
            # The guarded save carries it over. Until then its IDs are those of its base.
            facts = replace(facts, accepted=self.buffer.base, trusted=False, unit_counts={})
        return DocumentSnapshot(
            self.format, self.buffer.document, replace(facts, base=self.buffer.base)
        )

    def status(self, window: int | None) -> Json:
        file_state = self.mirror.file_state if self.mirror else None
        sync_status = (
            file_state.sync_status if file_state else SyncStatus(Facts(budget=Budget(window)))
        )
        on_disk = file_state.on_disk.document if file_state and file_state.on_disk else None
        tokens = DocumentSnapshot(
            self.format, on_disk or self.buffer.document, sync_status.facts
        ).tokens
        limit = sync_status.facts.budget.limit
        description = self.mirror.description if self.mirror else Description()
        return {
            "name": self.mirror.name if self.mirror else None,
            "purges": self.mirror.purges if self.mirror else 0,
            "revision": sync_status.revision,
            "state": sync_status.state,
            "tokens": tokens,
            "limit": limit,
            "limitSource": sync_status.facts.budget.explanation,
            "overBudget": limit is not None and tokens > limit,
            "stuck": sync_status.refusal is not None,
            "refusal": sync_status.refusal,
            **sync_status.flow.as_json(),
            "ended": bool(self.mirror and self.mirror.has_ended),
            "canWriteBack": bool(self.mirror and self.mirror.has_store and not description.parent),
            "behind": self.mirror.transcript.failure if self.mirror else None,
            "agent": description.agent,
            "model": description.model,
            "parent": description.parent,
            "host": self.mirror.live.host.name if self.mirror else OutsideHost.name,
            "detail": sync_status.detail,
            "busy": sync_status.busy,
            "canReapply": sync_status.lost_draft is not None,
            "version": f"{hash(tuple(on_disk.texts())):x}" if on_disk else None,
        }

    def apply(self, params: types.DidChangeTextDocumentParams, encoding: str) -> None:
        before = self.buffer.document
        for change in params.content_changes:
            document = self.buffer.document
            if isinstance(change, types.TextDocumentContentChangePartial):
                span = Positions(document, encoding).span(change.range)
                self.buffer.change(before, document.edited(Edit(*span, change.text)))
            else:
                self.buffer.change(before, document.with_text(change.text))
        self.version = params.text_document.version


def _is_a_generation_behind(buffer: Buffer, on_disk: AnyDocument) -> bool:
    base, current = readable(buffer.known_base), readable(on_disk)
    return bool(base and current and not of_generation(current, base))


def open_document(
    item: types.TextDocumentItem, mirror: Mirror | None, file_state: FileState | None
) -> OpenDocument:
    """With a mirror this reads the ledger, so it belongs on a worker."""
    format = mirror.live.format if mirror else format_of(item.uri, item.language_id)
    if len(item.text) > MAX_FILE_BYTES:
        empty = format.parse("")
        refusal = f"This file is over the limit of {MAX_FILE_BYTES >> 20} MiB, and is not checked."
        return OpenDocument(item.uri, item.version, format, Buffer(empty, empty), None, refusal)
    if mirror is None:
        parsed = format.parse(item.text)
        return OpenDocument(item.uri, item.version, format, Buffer(parsed, parsed), None)
    buffer = _open_buffer(item.text, mirror, file_state, item.uri)
    return OpenDocument(item.uri, item.version, format, buffer, mirror)


def _open_buffer(text: str, mirror: Mirror, file_state: FileState | None, uri: str) -> Buffer:
    """Works out what a text that the editor has just shown us descends from."""
    document = mirror.live.parse(text)
    on_disk = file_state.on_disk if file_state else None
    if on_disk is None:
        return Buffer(document, mirror.bases.find(uri) or document)
    current = on_disk.document if document.has_bom else on_disk.document.without_bom()
    if document.equals_but_for_line_ends(current):
        return Buffer(document, current)
    if "\ufffd" in text and well_formed(current.text) == text:
        # The editor has hidden the undecodable bytes, which are still there to be reported.
        return Buffer(current, current)
    return Buffer(document, mirror.bases.of_opened(document, current, uri))
