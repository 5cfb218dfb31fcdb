"""Where each of the gateway's base URLs leads."""

from yarl import URL

from ctxls.gateway.admission import path_for
from ctxls.gateway.errors import RequestRefusedError
from ctxls.gateway.upstream import Upstream


class RouteTable:
    def __init__(self, secret: bytes) -> None:
        self._secret = secret
        self._upstreams: dict[str, Upstream] = {}
        self.extension = path_for(secret, "extension")

    def add(self, address: str, *, is_direct: bool = False) -> str:
        """Returns the first segment of the paths that lead there."""
        segment = path_for(self._secret, f"upstream {address}")
        if segment not in self._upstreams:
            self._upstreams[segment] = Upstream.at(address, is_direct=is_direct)
        return segment

    def resolve(self, target: str) -> tuple[Upstream, URL]:
        """`target` is a request's path and query, as the client wrote them."""
        path, _, query = target.partition("?")
        segment, slash, rest = path.removeprefix("/").partition("/")
        upstream = self._upstreams.get(segment)
        if upstream is None:
            raise RequestRefusedError("Use the whole base URL that the gateway printed.", 403)
        return upstream, upstream.locate(slash + rest, query)
