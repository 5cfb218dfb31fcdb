"""The server's state: open documents and their mirrors.

State changes only on the event loop. Anything slow takes a snapshot there and runs on a worker,
so that it never holds up a keystroke.
"""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from lsprotocol import types
from pygls.capabilities import get_capability  # type: ignore[attr-defined]
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from ctxls import __version__
from ctxls.analysis.snapshot import DocumentSnapshot
from ctxls.core.document import AnyDocument
from ctxls.core.errors import CtxlsError, describe_bug
from ctxls.core.inert import visible
from ctxls.hosts.table import canonical
from ctxls.lsp import diagnostics
from ctxls.lsp.mirror import Mirror
from ctxls.lsp.open_document import OpenDocument, open_document, path_of
from ctxls.lsp.parameters import Settings
from ctxls.lsp.pictures import Pictures
from ctxls.lsp.positions import Json, Positions
from ctxls.lsp.protocol import Protocol, make_converter
from ctxls.workspace.live_contexts import Listing
from ctxls.workspace.live_file import FileState

T = TypeVar("T")
_MOST_IDLE_MIRRORS = 2


class Server(LanguageServer):
    protocol: Protocol

    def __init__(self) -> None:
        super().__init__(
            "ctxls", __version__, protocol_cls=Protocol, converter_factory=make_converter
        )
        self.settings = Settings()
        self.documents: dict[str, OpenDocument] = {}
        self.pictures = Pictures()
        self.listing = Listing()
        self._mirrors: dict[Path, Mirror] = {}
        self._readers = ThreadPoolExecutor(2)
        self._opening: Counter[Mirror] = Counter()
        # For writes that need no live file's lock. Each mirror has a writer for the others.
        self._writer = ThreadPoolExecutor(1)

    def run(self) -> int:
        try:
            self.start_io()
        finally:
            watchers = [mirror.stop_watching() for mirror in self._mirrors.values()]
            self._readers.shutdown(cancel_futures=True)
            for writer in (self._writer, *(mirror.writer for mirror in self._mirrors.values())):
                writer.shutdown()
            for watcher in filter(None, watchers):
                watcher.join()
            self.pictures.remove()
        return 0 if self.protocol.was_shut_down else 1

    def report_server_error(self, error: Exception, source: object) -> None:
        cause = error.__context__ if isinstance(error, JsonRpcException) else error
        if cause and not isinstance(cause, CtxlsError):
            logging.getLogger(__name__).error("A message failed: %s", describe_bug(cause))

    def supports(self, path: str) -> Any:
        return get_capability(self.client_capabilities, path)

    @property
    def window(self) -> int | None:
        return self.settings.window or None

    @property
    def encoding(self) -> str:
        return types.PositionEncodingKind(self.workspace.position_encoding or "utf-16").value

    def positions(self, document: AnyDocument) -> Positions:
        return Positions(document, self.encoding)

    async def compute(self, work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self._readers.submit(work))

    async def write(self, work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self._writer.submit(work))

    def document(self, uri: str) -> OpenDocument:
        document = self.documents.get(uri)
        if document is None or document.refusal:
            raise CtxlsError(document.refusal if document else "That document is not open.")
        return document

    def mirror(self, uri: str) -> Mirror:
        if (path := path_of(uri)) is None:
            raise CtxlsError("This document is not a file, so it has no host and no history.")
        path = canonical(path)
        mirror = self._mirrors.pop(path, None) or Mirror(path, self.window)
        idle = [
            key
            for key, each in self._mirrors.items()
            if not (self.documents_of(each) or self._opening[each])
        ]
        for key in idle[:-_MOST_IDLE_MIRRORS]:
            del self._mirrors[key]
        self._mirrors[path] = mirror
        return mirror

    def documents_of(self, mirror: Mirror) -> list[OpenDocument]:
        return [document for document in self.documents.values() if document.mirror is mirror]

    async def snapshot(self, uri: str) -> DocumentSnapshot:
        """Of the buffer, or of the file if it is not open."""
        if uri in self.documents:
            return self.document(uri).snapshot(self.window)
        live = self.mirror(uri).live
        return await self.compute(lambda: live.snapshot(live.inspect()))

    def open(self, item: types.TextDocumentItem) -> None:
        if path_of(item.uri) is None:
            self._add(open_document(item, None, None))
            return
        mirror = self.mirror(item.uri)
        self._opening[mirror] += 1
        self._hold([item.uri], self._open_file(item, mirror))

    async def _open_file(self, item: types.TextDocumentItem, mirror: Mirror) -> None:
        def work() -> tuple[OpenDocument, FileState]:
            file_state = mirror.inspect()
            return open_document(item, mirror, file_state), file_state

        try:
            document, file_state = await mirror.write(work)
        finally:
            self._opening -= Counter([mirror])
        self.take_file_state(mirror, file_state)
        self._add(document)
        if document.mirror:
            mirror.watch(partial(self.take_file_state, mirror))

    def _add(self, document: OpenDocument) -> None:
        self.documents[document.uri] = document
        self._show_file_state(document)
        self.push_diagnostics(document)

    def _hold(self, uris: list[str], work: Coroutine[Any, Any, None]) -> None:
        """Later messages about these documents wait for `work`. Those about others go on."""

        async def reported() -> None:
            try:
                await work
            except Exception as error:
                self.report_server_error(error, None)

        task = asyncio.create_task(reported())
        for uri in uris:
            self.protocol.held.hold(uri, task)

    def change(self, params: types.DidChangeTextDocumentParams) -> None:
        document = self.documents.get(params.text_document.uri)
        if document and not document.refusal:
            document.apply(params, self.encoding)
            self.push_diagnostics(document)
            self.store_base(document)

    def close(self, uri: str) -> None:
        document = self.documents.pop(uri, None)
        if document and (mirror := document.mirror):
            if document.stored_base:
                mirror.writer.submit(mirror.bases.drop, uri)
            if not self.documents_of(mirror):
                mirror.stop_watching()
        if not self.supports("text_document.diagnostic") or (document and document.has_pushed):
            self._publish(uri, None, [])

    def store_base(self, document: OpenDocument) -> None:
        if document.mirror and document.has_unstored_base:
            document.stored_base = document.buffer.base
            document.mirror.writer.submit(
                document.mirror.bases.keep, document.stored_base, document.uri
            )

    def configure(self, settings: Settings) -> None:
        self.settings = settings
        for mirror in self._mirrors.values():
            mirror.live.window = self.window
            if uris := [document.uri for document in self.documents_of(mirror)]:
                self._hold(uris, self.inspect_again(mirror))
        if self.documents:
            self._refresh(list(self.documents.values()))

    async def inspect_again(self, mirror: Mirror) -> None:
        self.take_file_state(mirror, await mirror.write(mirror.inspect))

    def take_file_state(self, mirror: Mirror, file_state: FileState | None) -> None:
        previous = mirror.file_state
        if file_state is None or (previous and previous.serial >= file_state.serial):
            return
        mirror.file_state = file_state
        documents = self.documents_of(mirror)
        for document in documents:
            self._show_file_state(document)
        if documents and (
            previous is None or previous.sync_status.facts != file_state.sync_status.facts
        ):
            self._refresh(documents)

    def _show_file_state(self, document: OpenDocument) -> None:
        mirror = document.mirror
        if mirror and mirror.file_state and mirror.file_state.on_disk:
            document.buffer.offer(mirror.file_state.on_disk.document)
            self.store_base(document)
        status = document.status(self.window)
        if status != document.last_status:
            newly_lost = status["canReapply"] and not (document.last_status or {}).get("canReapply")
            newly_stuck = status["refusal"] not in (
                None,
                (document.last_status or {}).get("refusal"),
            )
            document.last_status = status
            self.protocol.send_notification("ctxls/status", {"uri": document.uri, **status})
            if newly_stuck:
                self.warn(
                    f"The provider refuses this conversation, {status['name']}: {status['refusal']}"
                )
            if newly_lost:
                self.warn(
                    f"{status['name']}: {status['detail']} "
                    "Use the code action “Reapply the lost edit”."
                )

    def warn(self, message: str) -> None:
        if not self.settings.editor_commands:
            params = {"type": types.MessageType.Warning.value, "message": visible(message)}
            self.protocol.send_notification(types.WINDOW_SHOW_MESSAGE, params)

    def _refresh(self, documents: list[OpenDocument]) -> None:
        for document in documents:
            self.push_diagnostics(document)
        if self.supports("workspace.diagnostics.refresh_support"):
            self.workspace_diagnostic_refresh(None)
        elif self.supports("text_document.diagnostic"):
            for document in documents:
                self._push_until_next_pull(document)
        if self.supports("workspace.code_lens.refresh_support"):
            self.workspace_code_lens_refresh(None)

    def _push_until_next_pull(self, document: OpenDocument) -> None:
        """This client pulls only when its buffer changes, and would never hear of anything else."""
        items = self.diagnose(document)
        if items != document.pulled or document.has_pushed:
            document.has_pushed = True
            self._publish(document.uri, document.version, items)

    def pull_diagnostics(self, document: OpenDocument) -> list[Json]:
        if document.has_pushed:
            # Clients keep the two kinds apart, and would show each finding twice.
            document.has_pushed = False
            self._publish(document.uri, document.version, [])
        document.pulled = self.diagnose(document)
        return document.pulled

    def diagnose(self, document: OpenDocument) -> list[Json]:
        if document.refusal:
            return [diagnostics.refusal(document.refusal)]
        snapshot = document.snapshot(self.window)
        return diagnostics.diagnostics(snapshot, self.positions(snapshot.document))

    def push_diagnostics(self, document: OpenDocument) -> None:
        if not self.supports("text_document.diagnostic"):
            self._publish(document.uri, document.version, self.diagnose(document))

    def _publish(self, uri: str, version: int | None, items: list[Json]) -> None:
        params = {"uri": uri, "diagnostics": items} | (
            {} if version is None else {"version": version}
        )
        self.protocol.send_notification(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS, params)
