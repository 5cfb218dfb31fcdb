"""The table of everything that the server answers."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException, JsonRpcInvalidParams

from ctxls.core.errors import CtxlsError
from ctxls.hosts.engine import EngineHost
from ctxls.lsp import (
    agents,
    code_actions,
    edit_commands,
    features,
    outline,
    parameters,
    redact_command,
    save_commands,
    saved,
    slots,
    views,
)
from ctxls.lsp.document_request import DocumentRequest
from ctxls.lsp.lifeline import exit_with
from ctxls.lsp.protocol import JsonText, encode
from ctxls.lsp.server import Server
from ctxls.store import disk

_Handler = Callable[[Server, Any], Awaitable[object]]
_LEGEND = types.SemanticTokensLegend(features.TOKEN_TYPES, [])

_FEATURES: dict[str, tuple[Callable[[DocumentRequest, Any], object], object]] = {
    types.TEXT_DOCUMENT_COMPLETION: (
        features.completion,
        types.CompletionOptions(["[", "=", " ", '"']),
    ),
    types.TEXT_DOCUMENT_HOVER: (features.hover, None),
    types.TEXT_DOCUMENT_DEFINITION: (features.definition, None),
    types.TEXT_DOCUMENT_REFERENCES: (features.references, None),
    types.TEXT_DOCUMENT_DOCUMENT_SYMBOL: (outline.document_symbols, None),
    types.TEXT_DOCUMENT_FOLDING_RANGE: (outline.folding_ranges, None),
    types.TEXT_DOCUMENT_CODE_LENS: (outline.code_lenses, None),
    types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL: (features.semantic_tokens, _LEGEND),
    types.TEXT_DOCUMENT_SEMANTIC_TOKENS_RANGE: (features.semantic_tokens, _LEGEND),
    types.TEXT_DOCUMENT_CODE_ACTION: (
        code_actions.code_actions,
        types.CodeActionOptions(code_actions.KINDS),
    ),
}
_COMMANDS: dict[str, tuple[_Handler, type[parameters.Parameters]]] = {
    "ctxls.save": (save_commands.save, parameters.Save),
    "ctxls.restore": (save_commands.restore, parameters.Restore),
    "ctxls.reapply": (save_commands.reapply, parameters.Save),
    "ctxls.edit": (edit_commands.edit, parameters.EditAction),
    "ctxls.trim": (edit_commands.trim, parameters.Trim),
    "ctxls.fixAll": (edit_commands.fix_all, parameters.FixAll),
    "ctxls.redact": (redact_command.redact, parameters.Redact),
    "ctxls.erase": (redact_command.erase, parameters.FileParameters),
    "ctxls.pause": (partial(agents.control, "pause"), parameters.Control),
    "ctxls.step": (partial(agents.control, "step"), parameters.Control),
    "ctxls.resume": (partial(agents.control, "resume"), parameters.Control),
    "ctxls.setFit": (agents.set_fit, parameters.Fit),
    "ctxls.forget": (agents.forget, parameters.FileParameters),
    "ctxls.writeBack": (saved.write_back, parameters.WriteBackParameters),
    "ctxls.bringBack": (edit_commands.bring_back, parameters.BringBack),
}
_REQUESTS: dict[str, tuple[_Handler, type[parameters.Parameters]]] = {
    "ctxls/read": (save_commands.read, parameters.Read),
    "ctxls/write": (save_commands.write, parameters.Write),
    "ctxls/readText": (slots.read_text, parameters.ReadText),
    "ctxls/writeText": (slots.write_text, parameters.WriteText),
    "ctxls/eraseText": (redact_command.erase_text, parameters.EraseText),
    "ctxls/view": (views.view, parameters.View),
    "ctxls/history": (views.revisions, parameters.FileParameters),
    "ctxls/map": (views.context_map, parameters.FileParameters),
    "ctxls/deleted": (views.deleted, parameters.FileParameters),
    "ctxls/planTrim": (views.trim_plan, parameters.Trim),
    "ctxls/planRestore": (save_commands.plan_restore, parameters.Restore),
    "ctxls/list": (views.contexts, parameters.Parameters),
    "ctxls/listSaved": (saved.listed, parameters.Folders),
    "ctxls/openSaved": (saved.open_, parameters.OpenSaved),
    "ctxls/refusal": (views.refusal, parameters.FileParameters),
    "ctxls/agents": (agents.installed, parameters.Parameters),
    "ctxls/demo": (views.demo, parameters.Parameters),
}


def create_server() -> Server:
    server = Server()
    _register_lifecycle(server)
    for method, (feature, options) in _FEATURES.items():
        server.feature(method, options)(_on_snapshot(server, feature))
    for method, (handler, model) in _REQUESTS.items():
        server.feature(method)(_checked(server, handler, model))
    for name, (handler, model) in _COMMANDS.items():
        server.command(name)(_checked(server, handler, model))
    return server


def _register_lifecycle(server: Server) -> None:
    def configure(given: object) -> None:
        try:
            if isinstance(given, dict):
                known = server.settings.as_json()
                server.configure(parameters.parse(known | given, parameters.Settings))
        except ValueError as error:
            server.warn(f"A ctxls setting was ignored: {error}.")

    def initialize(params: types.InitializeParams) -> None:
        configure(params.initialization_options)
        if params.process_id:
            exit_with(params.process_id)

    def pull(params: types.DocumentDiagnosticParams) -> JsonText:
        document = server.documents.get(params.text_document.uri)
        return encode(
            {"kind": "full", "items": server.pull_diagnostics(document) if document else []}
        )

    server.feature(types.INITIALIZE)(initialize)
    server.feature(types.TEXT_DOCUMENT_DIAGNOSTIC)(pull)
    server.feature(types.TEXT_DOCUMENT_DID_OPEN)(lambda params: server.open(params.text_document))
    server.feature(types.TEXT_DOCUMENT_DID_CHANGE)(lambda params: server.change(params))
    server.feature(types.TEXT_DOCUMENT_DID_CLOSE)(
        lambda params: server.close(params.text_document.uri)
    )
    server.feature(types.WORKSPACE_DID_CHANGE_CONFIGURATION)(
        lambda params: configure(isinstance(params.settings, dict) and params.settings.get("ctxls"))
    )


def _on_snapshot(
    server: Server, feature: Callable[[DocumentRequest, Any], object]
) -> Callable[[Any], Awaitable[JsonText]]:
    async def answer(params: Any) -> JsonText:
        document = server.documents.get(params.text_document.uri)
        if document is None or document.refusal:
            return encode(None)
        snapshot = document.snapshot(server.window)
        request = DocumentRequest(
            document.uri,
            document.version,
            snapshot,
            server.positions(snapshot.document),
            server.pictures,
            server.client_capabilities,
            server.settings,
            can_reapply=bool(document.last_status and document.last_status["canReapply"]),
            keeps_redactions=bool(
                document.mirror and isinstance(document.mirror.live.host, EngineHost)
            ),
        )
        return await server.compute(lambda: encode(feature(request, params)))

    return answer


def _checked(
    server: Server, handler: _Handler, model: type[parameters.Parameters]
) -> Callable[[Any], Awaitable[JsonText]]:
    async def answer(given: Any) -> JsonText:
        try:
            params = parameters.parse(given or {}, model)
        except ValueError as error:
            raise JsonRpcInvalidParams(str(error)) from None
        try:
            return encode(await handler(server, params))
        except (CtxlsError, OSError) as error:
            message = (
                f"{error.filename}: {disk.explain(error)}."
                if isinstance(error, OSError)
                else str(error)
            )
            raise JsonRpcException(message, types.LSPErrorCodes.RequestFailed.value) from error

    return answer
