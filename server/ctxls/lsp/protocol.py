"""Where we depart from pygls.

Its workspace splits lines on characters that the protocol does not, and copies the whole text
at each edit, so documents bypass it. Custom parameters stay plain JSON for `parameters` to check,
and results are encoded without a detour through cattrs. It also leaves out the specification's
rules on what may come before `initialize` and after `shutdown`.
"""

import asyncio
import inspect
import json
import logging
from collections.abc import Callable
from enum import Enum, auto
from functools import partial
from typing import Any, TypeVar

import cattrs
from lsprotocol import converters, types
from pygls.exceptions import JsonRpcException, JsonRpcInvalidParams
from pygls.lsp.server import LanguageServer
from pygls.protocol import JsonRPCNotification, JsonRPCRequestMessage, LanguageServerProtocol

from ctxls.core.errors import describe_bug
from ctxls.lsp.message_order import HeldMessages

T = TypeVar("T")
_ITEMS_ENCODED_AT_ONCE = 200
_SYNCHRONIZATION = (
    types.TEXT_DOCUMENT_DID_OPEN,
    types.TEXT_DOCUMENT_DID_CHANGE,
    types.TEXT_DOCUMENT_DID_CLOSE,
)


class JsonText(str):
    """A result that is JSON text already."""


def encode(result: object) -> JsonText:
    """Takes long lists in pieces, since one call of `json.dumps` holds up every other thread."""
    if isinstance(result, dict):
        members = (f"{json.dumps(key)}:{encode(value)}" for key, value in result.items())
        return JsonText("{" + ",".join(members) + "}")
    if isinstance(result, list):
        starts = range(0, len(result), _ITEMS_ENCODED_AT_ONCE)
        pieces = (json.dumps(result[at : at + _ITEMS_ENCODED_AT_ONCE])[1:-1] for at in starts)
        return JsonText("[" + ",".join(pieces) + "]")
    return JsonText(json.dumps(result))


def make_converter() -> cattrs.Converter:
    converter = converters.get_converter()
    for message_type in (JsonRPCRequestMessage, JsonRPCNotification):
        converter.register_structure_hook(
            message_type, lambda data, cls: cls(**{"params": None} | data)
        )
    for enumeration in filter(_is_enumeration, vars(types).values()):
        converter.register_structure_hook(enumeration, _member_or_plain_value)
    return converter


def _is_enumeration(kind: object) -> bool:
    return isinstance(kind, type) and issubclass(kind, Enum)


def _member_or_plain_value(value: object, kind: type[Enum]) -> object:
    """A newer client may send values that we do not know, and the specification allows that."""
    try:
        return kind(value)
    except ValueError:
        return value


class _Phase(Enum):
    NEW = auto()
    RUNNING = auto()
    SHUT_DOWN = auto()
    EXITED = auto()


class Protocol(LanguageServerProtocol):
    """Answers our own requests itself, and leaves notifications and the lifecycle to pygls."""

    def __init__(self, server: LanguageServer, converter: cattrs.Converter) -> None:
        super().__init__(server, converter)
        for method in _SYNCHRONIZATION:
            del self.fm.builtin_features[method]
        self.converter = converter
        self.held = HeldMessages(self._dispatch)
        self.was_shut_down = False
        self._phase = _Phase.NEW
        self._answers: dict[int | str, asyncio.Future[Any]] = {}

    def structure(self, data: object, kind: type[T]) -> T:
        return self.converter.structure(data, kind)

    def send_notification(self, method: str, params: object) -> None:
        self._write(json.dumps({"jsonrpc": "2.0", "method": method, "params": params}))

    def structure_message(self, data: dict[str, Any]) -> Any:
        try:
            return super().structure_message(data)
        except JsonRpcException as error:
            # pygls would leave the client waiting for ever.
            if "id" in data and "method" in data:
                self._refuse(data["id"], error.code, error.message)
            raise

    def handle_message(self, message: Any) -> None:
        self.held.submit(message)

    def _dispatch(self, message: Any) -> asyncio.Event | None:
        method = getattr(message, "method", None)
        if method and hasattr(message, "id"):
            return self._take_request(method, message)
        if method == types.EXIT:
            self._phase = _Phase.EXITED
            super().handle_message(message)
        elif method == types.CANCEL_REQUEST:
            if answer := self._answers.get(message.params.id):
                answer.cancel()
        elif self._phase is _Phase.RUNNING:
            super().handle_message(message)
        return None

    def _take_request(self, method: str, message: Any) -> asyncio.Event | None:
        if self._phase is _Phase.NEW and method == types.INITIALIZE:
            self._phase = _Phase.RUNNING
            super().handle_message(message)
        elif self._phase is _Phase.NEW:
            self._refuse(message.id, types.ErrorCodes.ServerNotInitialized, "Initialize first.")
        elif self._phase is not _Phase.RUNNING:
            self._refuse(message.id, types.ErrorCodes.InvalidRequest, "The server has shut down.")
        elif method == types.INITIALIZE:
            self._refuse(message.id, types.ErrorCodes.InvalidRequest, "Initialize only once.")
        elif method == types.SHUTDOWN:
            self._phase, self.was_shut_down = _Phase.SHUT_DOWN, True
            super().handle_message(message)
        elif method == types.WORKSPACE_EXECUTE_COMMAND:
            return self._start(message, self._execute_command)
        elif method in self.fm.features:
            return self._start(message, self.fm.features[method])
        else:
            super().handle_message(message)
        return None

    async def _execute_command(self, params: types.ExecuteCommandParams) -> Any:
        handler = self.fm.commands.get(params.command)
        if handler is None or len(params.arguments or ()) != 1:
            raise JsonRpcInvalidParams(f"{params.command} is not a command with one argument.")
        return await handler(*params.arguments or ())

    def _start(self, request: Any, handler: Callable[[Any], Any]) -> asyncio.Event | None:
        """Whoever waits for the event goes on once the handler has reached its first `await`."""
        if not inspect.iscoroutinefunction(handler):
            self._answer(request.id, partial(handler, request.params))
            return None
        started = asyncio.Event()

        async def run() -> Any:
            started.set()
            return await handler(request.params)

        task = asyncio.create_task(run())
        task.add_done_callback(lambda _: started.set())  # It may be cancelled before it starts.
        # A save must finish and move its base, even if it is cancelled. A feature only reads.
        is_feature = request.method.startswith("textDocument/")
        answer = self._answers[request.id] = task if is_feature else asyncio.shield(task)
        answer.add_done_callback(lambda _: self._answer(request.id, answer.result))
        return started

    def _answer(self, number: int | str, result_of: Callable[[], object]) -> None:
        self._answers.pop(number, None)
        try:
            result = result_of()
        except asyncio.CancelledError:
            self._refuse(number, types.LSPErrorCodes.RequestCancelled, "It was cancelled.")
        except JsonRpcException as error:
            self._refuse(number, error.code, error.message)
        except Exception as error:
            logging.getLogger(__name__).error("A message failed: %s", bug := describe_bug(error))
            self._refuse(number, types.ErrorCodes.InternalError, f"ctxls has a bug: {bug}")
        else:
            text = result if isinstance(result, JsonText) else encode(result)
            self._write(f'{{"jsonrpc":"2.0","id":{json.dumps(number)},"result":{text}}}')

    def _refuse(self, number: int | str, code: int, message: str) -> None:
        error = {"code": code, "message": message}
        self._write(json.dumps({"jsonrpc": "2.0", "id": number, "error": error}))

    def _write(self, body: str) -> None:
        """`body` is ASCII, so its length is its size."""
        if self.writer and self._phase is not _Phase.EXITED:
            self.writer.write(f"Content-Length: {len(body)}\r\n\r\n{body}".encode())
