"""Where we depart from pygls.

Its workspace splits lines on characters that the protocol does not, and copies the whole text
at each edit, so documents bypass it. Custom parameters stay plain JSON for pydantic to check,
and results are encoded without a detour through cattrs.
"""

import json
from typing import Any, TypeVar

import cattrs
from lsprotocol import converters, types
from pygls.exceptions import JsonRpcException, JsonRpcInvalidParams
from pygls.protocol import (
    JsonRPCNotification,
    JsonRPCRequestMessage,
    LanguageServerProtocol,
    lsp_method,
)
from pygls.protocol.json_rpc import MsgId

T = TypeVar("T")
_ITEMS_ENCODED_AT_ONCE = 200
_SYNCHRONIZATION = (
    types.TEXT_DOCUMENT_DID_OPEN,
    types.TEXT_DOCUMENT_DID_CHANGE,
    types.TEXT_DOCUMENT_DID_CLOSE,
)


class Encoded(str):
    """A result that is JSON text already."""


def encode(result: object) -> Encoded:
    """Takes long lists in pieces, since one call of `json.dumps` holds up every other thread."""
    if isinstance(result, dict):
        members = (f"{json.dumps(key)}:{encode(value)}" for key, value in result.items())
        return Encoded("{" + ",".join(members) + "}")
    if isinstance(result, list):
        starts = range(0, len(result), _ITEMS_ENCODED_AT_ONCE)
        pieces = (json.dumps(result[at : at + _ITEMS_ENCODED_AT_ONCE])[1:-1] for at in starts)
        return Encoded("[" + ",".join(pieces) + "]")
    return Encoded(json.dumps(result))


def make_converter() -> cattrs.Converter:
    converter = converters.get_converter()
    for message_type in (JsonRPCRequestMessage, JsonRPCNotification):
        converter.register_structure_hook(
            message_type, lambda data, cls: cls(**{"params": None} | data)
        )
    return converter


class Protocol(LanguageServerProtocol):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        for method in _SYNCHRONIZATION:
            del self.fm.builtin_features[method]

    @property
    def was_shut_down(self) -> bool:
        return self._shutdown

    @lsp_method(types.WORKSPACE_EXECUTE_COMMAND)
    async def lsp_workspace__execute_command(  # type: ignore[override]
        self, params: types.ExecuteCommandParams
    ) -> Any:
        handler = self.fm.commands.get(params.command)
        if handler is None or len(params.arguments or ()) != 1:
            raise JsonRpcInvalidParams(f"{params.command} is not a command with one argument.")
        return await handler(*params.arguments or ())

    def structure_message(self, data: dict[str, Any]) -> Any:
        try:
            return super().structure_message(data)
        except JsonRpcException as error:
            # pygls would leave the client waiting for ever.
            if "id" in data and "method" in data:
                self._send_response(data["id"], error=error.to_response_error())
            raise

    def _send_response(
        self, msg_id: MsgId, result: Any = None, error: types.ResponseError | None = None
    ) -> None:
        if isinstance(result, Encoded) and self.writer:
            body = f'{{"jsonrpc":"2.0","id":{json.dumps(msg_id)},"result":{result}}}'
            self.writer.write(f"Content-Length: {len(body)}\r\n\r\n{body}".encode())
        else:
            super()._send_response(msg_id, result, error)

    def structure(self, data: object, kind: type[T]) -> T:
        return self._converter.structure(data, kind)

    def send_notification(self, method: str, params: object) -> None:
        self._send_data({"jsonrpc": "2.0", "method": method, "params": params})
