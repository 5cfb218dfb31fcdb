"""Keeps out web pages and other users of the machine, for whom loopback is no barrier."""

import hashlib
import hmac
import os
import re
import secrets
import sys

from aiohttp import web

from ctxls.gateway.errors import RequestRefusedError
from ctxls.gateway.peers import user_of
from ctxls.store import disk, places
from ctxls.store.atomic_file import write_private
from ctxls.store.lock import locked

_LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?", re.IGNORECASE)


def make_secret(port: int) -> bytes:
    """A fixed port has a lasting secret, so that its URL can stand in a configuration file."""
    if not port:
        return secrets.token_bytes(32)
    path = places.gateways() / f"port-{port}.secret"
    disk.make_private_directory(path.parent)
    with locked(path.parent / ".lock"):
        if not path.exists():
            write_private(path, secrets.token_bytes(32))
        return disk.read(path)[0]


def path_for(secret: bytes, destination: str) -> str:
    """The first segment of the paths that lead to `destination`. It cannot be guessed."""
    return hmac.new(secret, os.fsencode(destination), hashlib.sha256).hexdigest()[:32]


def admit(request: web.Request) -> None:
    # Node's `fetch` sends `Sec-Fetch-Mode` too, but only a browser sends `Sec-Fetch-Site`.
    if "Origin" in request.headers or "Sec-Fetch-Site" in request.headers:
        raise RequestRefusedError("The gateway does not serve browsers.", 403)
    if not _LOOPBACK_HOST.fullmatch(request.headers.get("Host", "")):
        raise RequestRefusedError("The gateway serves only the hosts 127.0.0.1 and localhost.", 403)
    # The secret path alone would not do: a command line that holds it is visible to everyone.
    if sys.platform == "linux" and (transport := request.transport):
        user = user_of(transport.get_extra_info("peername"), transport.get_extra_info("sockname"))
        if user is not None and user not in (0, os.geteuid()):
            raise RequestRefusedError("The gateway serves only the user who started it.", 403)
