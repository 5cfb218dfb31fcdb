"""Sends one request to the provider, and streams the reply back unchanged."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass

import aiohttp
from aiohttp import web
from multidict import CIMultiDict, MultiMapping
from yarl import URL

from ctxls.gateway.errors import RequestRefusedError
from ctxls.gateway.upstream import Upstream

Observer = Callable[[bytes, bool], Awaitable[None]]
"""Sees each chunk of a reply before the client does, and whether it is the last."""

MAX_HEADER_BYTES = 64 * 1024
_CONNECT_SECONDS = 30
_WRITE_BYTES = 256 * 1024
_OWN_HEADER_START = "x-ctxls-"
_OF_ONE_CONNECTION = (
    "connection",
    "expect",
    "host",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
)


@dataclass(frozen=True)
class UpstreamRequest:
    """A request as the provider gets it."""

    upstream: Upstream
    method: str
    url: URL
    headers: CIMultiDict[str]
    pieces: Sequence[bytes]
    """Of the body, which is never joined: that would copy the whole history again."""


def end_to_end(headers: MultiMapping[str]) -> CIMultiDict[str]:
    named = (name.strip().lower() for name in headers.get("Connection", "").split(","))
    own = (name.lower() for name in headers if name.lower().startswith(_OWN_HEADER_START))
    dropped = {*_OF_ONE_CONNECTION, *named, *own}
    return CIMultiDict(each for each in headers.items() if each[0].lower() not in dropped)


def open_client() -> aiohttp.ClientSession:
    """A client that adds nothing to a request, and leaves timeouts to the agent."""
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        timeout=aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS),
        cookie_jar=aiohttp.DummyCookieJar(),
        skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
        auto_decompress=False,
        max_field_size=MAX_HEADER_BYTES,
        middlewares=[_explain_failure],
    )


async def _explain_failure(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """Raising our own error here also keeps aiohttp from trying a second time."""
    try:
        return await send(request)
    except (aiohttp.ClientError, OSError) as error:
        raise RequestRefusedError(f"{request.url.origin()}: {_cause(error)}.", 502) from None


def _cause(error: Exception) -> str:
    """aiohttp's own messages may quote a URL or a header, and so a credential."""
    match error:
        case aiohttp.ClientConnectorCertificateError():
            return "its TLS certificate could not be verified"
        case aiohttp.ClientSSLError():
            return "the TLS handshake failed"
        case aiohttp.ClientHttpProxyError():
            return f"the proxy answered {error.status}"
        case aiohttp.ClientProxyConnectionError():
            return "the proxy cannot be reached"
        case aiohttp.ClientConnectorError() | TimeoutError():
            return "it cannot be reached"
    return "the connection ended without a valid reply"


async def send(
    client: aiohttp.ClientSession, upstream_request: UpstreamRequest
) -> aiohttp.ClientResponse:
    headers = upstream_request.headers.copy()
    if size := sum(map(len, upstream_request.pieces)):
        headers["Content-Length"] = str(size)

    async def body() -> AsyncIterator[bytes | memoryview]:
        for chunk in _chunks(upstream_request.pieces):
            yield chunk

    return await client.request(
        upstream_request.method,
        upstream_request.url,
        headers=headers,
        data=body() if size else None,
        allow_redirects=False,
        proxy=upstream_request.upstream.proxy,
        ssl=upstream_request.upstream.tls or True,
    )


def _chunks(pieces: Sequence[bytes]) -> Iterator[bytes | memoryview]:
    """Joins small pieces and slices large ones, so that each write is worth its system call."""
    start, size = 0, 0
    for end, piece in enumerate(pieces, 1):
        size += len(piece)
        if size >= _WRITE_BYTES or end == len(pieces):
            joined = memoryview(b"".join(pieces[start:end]))
            yield from (joined[at : at + _WRITE_BYTES] for at in range(0, size, _WRITE_BYTES))
            start, size = end, 0


async def stream_back(
    request: web.Request, reply: aiohttp.ClientResponse, observe: Observer | None
) -> web.StreamResponse:
    response = web.StreamResponse(
        status=reply.status, reason=reply.reason, headers=end_to_end(reply.headers)
    )
    try:
        await response.prepare(request)
        is_last = False
        while not is_last:
            chunk = await reply.content.readany()
            is_last = reply.content.at_eof()
            if observe:
                await observe(chunk, is_last)
            await (response.write_eof if is_last else response.write)(chunk)
    except (aiohttp.ClientError, OSError):
        # Ending the response properly would pass off a broken reply as a whole one.
        if request.transport:
            request.transport.close()
    return response
