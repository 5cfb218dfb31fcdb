"""A small editor on pytest-lsp's client. It keeps its own text, and its own idea of positions."""

import asyncio
import re
import sys
from contextlib import asynccontextmanager

from lsprotocol import converters, types
from pytest_lsp import ClientServerConfig, client_capabilities
from pytest_lsp.client import LanguageClient, register_lsp_features

from support.files import read

PATIENCE_SECONDS = 120
_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
_LINE_END = re.compile(r"\r\n|\r|\n")
_converter = converters.get_converter()


def plain(value):
    """Results as the JSON that they were."""
    if hasattr(value, "_asdict"):
        return {key: plain(each) for key, each in value._asdict().items()}
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    return _converter.unstructure(value)


def _client_converter():
    converter = converters.get_converter()
    # lsprotocol mistakes a code action that has a command for that command.
    converter.register_structure_hook(types.CodeActionResponse, lambda data, cls: cls(**data))
    return converter


class Editor:
    def __init__(self):
        self.client = LanguageClient(converter_factory=_client_converter)
        self.tabs, self.statuses, self.encoding = {}, {}, "utf-16"
        self._news = asyncio.Event()
        register_lsp_features(self.client)
        self.client.feature("ctxls/status")(lambda params: self._take_status(plain(params)))
        self.client.feature(types.WORKSPACE_APPLY_EDIT)(lambda params: self._apply(params))
        self.client.feature(types.WORKSPACE_CODE_LENS_REFRESH)(lambda params: None)

    def open(self, path=None, *, uri=None, text=None, language="clm-context"):
        tab = Tab(self, uri or path.as_uri(), read(path) if text is None else text)
        self.tabs[tab.uri] = tab
        item = types.TextDocumentItem(tab.uri, language, tab.version, tab.text)
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        return tab

    async def request(self, method, params=None):
        kind = types.METHOD_TO_TYPES.get(method, [None] * 3)[2]
        params = _converter.structure(params, kind) if kind else params
        answer = self.client.protocol.send_request_async(method, params)
        return plain(await asyncio.wait_for(answer, PATIENCE_SECONDS))

    async def until(self, condition):
        async with asyncio.timeout(PATIENCE_SECONDS):
            while not condition():
                self._news.clear()
                await self._news.wait()

    def apply(self, edit):
        changes = edit.get("changes") or {
            each["textDocument"]["uri"]: each["edits"] for each in edit["documentChanges"]
        }
        for uri, edits in changes.items():
            self.tabs[uri].apply(edits)

    def _apply(self, params):
        self.apply(plain(params.edit))
        return types.ApplyWorkspaceEditResult(True)

    def _take_status(self, status):
        self.statuses[status["uri"]] = status
        self._news.set()


class Tab:
    def __init__(self, editor, uri, text):
        self.editor, self.uri, self.text, self.version = editor, uri, text, 1

    def position(self, offset):
        codec, unit = _CODECS[self.editor.encoding]
        *earlier, line = _LINE_END.split(self.text[:offset])
        return {"line": len(earlier), "character": len(line.encode(codec)) // unit}

    def offset(self, position):
        codec, unit = _CODECS[self.editor.encoding]
        start = [0, *(end.end() for end in _LINE_END.finditer(self.text))][position["line"]]
        before = self.text[start:].encode(codec)[: position["character"] * unit]
        return start + len(before.decode(codec))

    def range(self, start, end):
        return {"start": self.position(start), "end": self.position(end)}

    def range_of(self, words):
        start = self.text.index(words)
        return self.range(start, start + len(words))

    def text_in(self, span):
        return self.text[self.offset(span["start"]) : self.offset(span["end"])]

    def replace(self, old, new):
        self.apply([{"range": self.range_of(old), "newText": new}])

    def reload(self, path):
        self.apply([{"range": self.range(0, len(self.text)), "newText": read(path)}])

    def apply(self, edits):
        places = [(*map(self.offset, (e["range"]["start"], e["range"]["end"])), e) for e in edits]
        changes = []
        for start, end, edit in sorted(places, key=lambda place: place[:2])[::-1]:
            self.text = self.text[:start] + edit["newText"] + self.text[end:]
            changes.append({"range": edit["range"], "text": edit["newText"]})
        self.version += 1
        params = {"textDocument": {"uri": self.uri, "version": self.version}}
        self.editor.client.text_document_did_change(
            _converter.structure(
                params | {"contentChanges": changes}, types.DidChangeTextDocumentParams
            )
        )

    def close(self):
        identifier = types.TextDocumentIdentifier(self.uri)
        self.editor.client.text_document_did_close(types.DidCloseTextDocumentParams(identifier))

    async def ask(self, feature, **params):
        params["textDocument"] = {"uri": self.uri}
        return await self.editor.request(f"textDocument/{feature}", params)

    async def custom(self, name, **params):
        return await self.editor.request(f"ctxls/{name}", {"uri": self.uri, **params})

    async def command(self, name, **argument):
        params = {"command": f"ctxls.{name}", "arguments": [{"uri": self.uri, **argument}]}
        return await self.editor.request(types.WORKSPACE_EXECUTE_COMMAND, params)

    async def diagnostics(self):
        return (await self.ask("diagnostic"))["items"]

    async def rules(self):
        return [item.get("code") for item in await self.diagnostics()]

    async def at(self, feature, words):
        """Asks with the cursor at the end of these words."""
        return await self.ask(feature, position=self.range_of(words)["end"])

    async def actions(self, words, *only):
        context = {"diagnostics": []} | ({"only": list(only)} if only else {})
        place = self.range_of(words) if isinstance(words, str) else words
        found = await self.ask("codeAction", range=place, context=context)
        return {action["title"]: action for action in found}

    async def act(self, words, title, *only):
        actions = await self.actions(words, *only)
        (action,) = (each for name, each in actions.items() if name.startswith(title))
        if "edit" in action:
            return self.editor.apply(action["edit"])
        return await self.editor.request(types.WORKSPACE_EXECUTE_COMMAND, action["command"])

    async def status(self, **wanted):
        """Waits until the latest status has these values."""
        statuses = self.editor.statuses
        await self.editor.until(
            lambda: self.uri in statuses and wanted.items() <= statuses[self.uri].items()
        )
        return statuses[self.uri]


@asynccontextmanager
async def running_editor(*, like="neovim@v0.11.0", encoding="utf-16", **settings):
    editor = Editor()
    command = [sys.executable, "-m", "ctxls", "serve"]
    client = await ClientServerConfig(command, client_factory=lambda: editor.client).start()
    capabilities = client_capabilities(like)
    capabilities.general = types.GeneralClientCapabilities(position_encodings=[encoding])
    try:
        editor.server = await client.initialize_session(
            types.InitializeParams(capabilities, initialization_options=settings)
        )
        editor.encoding = plain(editor.server.capabilities.position_encoding)
        yield editor
    finally:
        await client.shutdown_session()
        await client.stop()
