"""Reads compressed bodies, within the limit on a request's size."""

import sys
import zlib
from collections.abc import Callable
from functools import partial
from typing import Protocol

from ctxls.dialects.endpoints.body import UnreadableBodyError
from ctxls.gateway.errors import RequestRefusedError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_BODY_BYTES = 128 * 1024 * 1024


class _Decompressor(Protocol):
    @property
    def eof(self) -> bool: ...
    @property
    def unused_data(self) -> bytes: ...
    def decompress(self, data: bytes, max_length: int, /) -> bytes: ...


_DECOMPRESSORS: dict[str, Callable[[], _Decompressor]] = {
    "gzip": partial(zlib.decompressobj, zlib.MAX_WBITS | 16),
    "deflate": zlib.decompressobj,
    "zstd": zstd.ZstdDecompressor,
}


def check_size(byte_count: int) -> None:
    if byte_count > MAX_BODY_BYTES:
        raise RequestRefusedError(
            f"The request is over the limit of {MAX_BODY_BYTES >> 20} MiB.", 413
        )


def readable_encodings(accepted: str) -> str:
    """An `Accept-Encoding` header, without the encodings in which a reply could not be read."""
    names = (*_DECOMPRESSORS, "identity")
    kept = [each for each in accepted.split(",") if each.split(";")[0].strip().lower() in names]
    return ",".join(kept).strip() or "identity"


class Inflater:
    """Decompresses one body, piece by piece."""

    def __init__(self, encoding: str) -> None:
        self._encoding = encoding.strip().lower() or "identity"
        self._frame: _Decompressor | None = None
        self._size = 0

    def feed(self, data: bytes) -> bytes:
        if self._encoding == "identity":
            self._count(data)
            return data
        if self._encoding not in _DECOMPRESSORS:
            raise UnreadableBodyError("it is compressed with neither gzip, deflate nor zstd")
        pieces = []
        while data:
            if self._frame is None or self._frame.eof:
                self._frame = _DECOMPRESSORS[self._encoding]()
            try:
                pieces.append(self._frame.decompress(data, MAX_BODY_BYTES - self._size + 1))
            except (zlib.error, zstd.ZstdError):
                raise UnreadableBodyError(f"it is not valid {self._encoding}") from None
            self._count(pieces[-1])
            data = self._frame.unused_data
        return b"".join(pieces)

    def _count(self, data: bytes) -> None:
        self._size += len(data)
        check_size(self._size)
