"""A provider's address, and how to reach it from this machine."""

import os
import ssl
import urllib.request
from dataclasses import dataclass
from typing import Self

from yarl import URL

from ctxls.core.errors import CtxlsError

# OpenSSL itself reads SSL_CERT_FILE and SSL_CERT_DIR. These are what the agents would have read.
_CERTIFICATE_VARIABLES = (
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "CODEX_CA_CERTIFICATE",
)


@dataclass(frozen=True)
class Upstream:
    url: URL
    proxy: URL | None
    tls: ssl.SSLContext | None

    @classmethod
    def at(cls, address: str, *, is_direct: bool = False) -> Self:
        """No message quotes the address, since it may hold a credential."""
        url = _web_address(address)
        if url is None:
            raise CtxlsError("The upstream must be a URL that starts with http:// or https://.")
        if url.user or url.password:
            raise CtxlsError("The upstream's URL holds a password. Let the agent send it instead.")
        proxy = None if is_direct else _proxy_for(url)
        uses_tls = "https" in (url.scheme, proxy and proxy.scheme)
        return cls(url, proxy, _tls_context() if uses_tls else None)

    @property
    def name(self) -> str:
        return str(self.url.origin())

    def locate(self, path: str, query: str) -> URL:
        """`path` and `query` keep the client's own escapes, and cannot change the host."""
        return URL.build(
            scheme=self.url.scheme,
            authority=self.url.raw_authority,
            path=self.url.raw_path.rstrip("/") + path,
            query_string="&".join(filter(None, (self.url.raw_query_string, query))),
            encoded=True,
        )


def _web_address(address: str) -> URL | None:
    try:
        url = URL(address.strip())
    except ValueError:
        return None
    return url if url.scheme in ("http", "https") and url.host else None


def _proxy_for(url: URL) -> URL | None:
    """aiohttp's `trust_env` would also add the passwords in `~/.netrc` to requests."""
    proxies = urllib.request.getproxies()
    address = proxies.get(url.scheme) or proxies.get("all")
    if not address or urllib.request.proxy_bypass(f"{url.host}:{url.port}"):
        return None
    if proxy := _web_address(address if "://" in address else f"http://{address}"):
        return proxy
    raise CtxlsError(f"The proxy that is set for {url.scheme} must be an HTTP or HTTPS proxy.")


def _tls_context() -> ssl.SSLContext:
    context = ssl.create_default_context()
    for variable in _CERTIFICATE_VARIABLES:
        if path := os.environ.get(variable):
            try:
                context.load_verify_locations(path)
            except OSError as error:
                raise CtxlsError(
                    f"{variable} names {path}, which holds no certificates."
                ) from error
    return context
