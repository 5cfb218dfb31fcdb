"""The gateway's listening socket, and the one place where a failure becomes a response."""

import logging
import socket
from contextlib import AsyncExitStack
from typing import Self

from aiohttp import web

from ctxls.core.errors import CtxlsError, describe_bug
from ctxls.dialects.endpoints.table import CHAT, endpoint_at
from ctxls.gateway import relay
from ctxls.gateway.admission import admit, make_secret
from ctxls.gateway.compression import check_size
from ctxls.gateway.errors import RequestRefusedError
from ctxls.gateway.extension import ExtensionApi
from ctxls.gateway.forwarder import Forwarder
from ctxls.gateway.routes import RouteTable
from ctxls.registry.entry import IndexEntry
from ctxls.registry.registry import Registry
from ctxls.registry.run import Run
from ctxls.store import disk, presence

_SHUTDOWN_SECONDS = 0.1
# With the default, reading a long history pauses at every chunk.
_READ_BUFFER_BYTES = 1 << 20
# aiohttp logs a malformed request with its bytes, which may be a credential.
_SILENT = logging.Logger(__name__, logging.CRITICAL + 1)


class Gateway:
    """Serves from `async with` to its end. It prints nothing: warnings go to the run."""

    def __init__(self, run: Run, port: int = 0) -> None:
        self.request_count = 0
        self._port = port
        self._routes = RouteTable(make_secret(port))
        self._resources = AsyncExitStack()
        self._registry = Registry(run)
        self._extension = ExtensionApi(self._registry)

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as resources:
            listener = resources.enter_context(_listen(self._port))
            self._port = listener.getsockname()[1]
            resources.enter_context(presence.present(self._registry.run.folder))
            await resources.enter_async_context(self._registry)
            self._client = await resources.enter_async_context(relay.open_client())
            application = web.Application()
            application.router.add_route("*", "/{path:(?s:.*)}", self._answer)
            runner = web.AppRunner(
                application,
                handler_cancellation=True,
                shutdown_timeout=_SHUTDOWN_SECONDS,
                auto_decompress=False,
                read_bufsize=_READ_BUFFER_BYTES,
                max_line_size=relay.MAX_HEADER_BYTES,
                max_field_size=relay.MAX_HEADER_BYTES,
                access_log=None,
                logger=_SILENT,
            )
            await runner.setup()
            resources.push_async_callback(runner.cleanup)
            await web.SockSite(runner, listener, backlog=socket.SOMAXCONN).start()
            self._resources = resources.pop_all()
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._resources.aclose()

    def route(self, upstream: str, *, is_direct: bool = False) -> str:
        """A base URL that leads to `upstream`, through the usual proxy unless it `is_direct`."""
        return self._url(self._routes.add(upstream, is_direct=is_direct))

    @property
    def extension_url(self) -> str:
        return self._url(self._routes.extension)

    def let_extension_add_routes(self) -> None:
        self._extension.add_route = self.route

    async def stored(self) -> list[IndexEntry]:
        """The conversations that it has served, once their files show all that has passed."""
        conversations = self._registry.conversations
        await conversations.settled()
        return list(filter(None, map(self._registry.index.get, conversations.served)))

    def _url(self, segment: str) -> str:
        return f"http://127.0.0.1:{self._port}/{segment}"

    async def _answer(self, request: web.Request) -> web.StreamResponse:
        try:
            admit(request)
            return await self._dispatch(request)
        except RequestRefusedError as error:
            status, message = error.status, str(error)
        except CtxlsError as error:
            status, message = 400, str(error)
        except Exception as error:
            status, message = 400, f"Nothing was sent, because of a bug: {describe_bug(error)}"
            self._registry.run.warn(message)
        endpoint, _ = endpoint_at(request.path) or (CHAT, None)
        return web.json_response(endpoint.error(status, f"ctxls: {message}"), status=status)

    async def _dispatch(self, request: web.Request) -> web.StreamResponse:
        segment, _, name = request.path.removeprefix("/").partition("/")
        if segment == self._routes.extension:
            self.request_count += name == "sync"
            return await self._extension.answer(name, await _read_body(request))
        upstream, url = self._routes.resolve(request.raw_path)
        if "websocket" in request.headers.get("Upgrade", "").lower():
            # Codex falls back to HTTP after this status, and after no other.
            raise RequestRefusedError("The gateway does not serve WebSockets.", 426)
        body = await _read_body(request)
        self.request_count += 1
        headers = relay.end_to_end(request.headers)
        upstream_request = relay.UpstreamRequest(upstream, request.method, url, headers, [body])
        if request.method == "POST" and (found := endpoint_at(request.path)):
            forwarding = Forwarder(
                request, upstream_request, found[0], self._client, self._registry
            )
            return await forwarding.run(found[1])
        async with await relay.send(self._client, upstream_request) as reply:
            return await relay.stream_back(request, reply, None)


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = disk.explain(error).partition(" (")[0]
        raise CtxlsError(f"Cannot listen on port {port}: {cause}.") from error


async def _read_body(request: web.Request) -> bytes:
    check_size(request.content_length or 0)
    chunks, size = [], 0
    async for chunk in request.content.iter_any():
        chunks.append(chunk)
        size += len(chunk)
        check_size(size)
    return b"".join(chunks)
