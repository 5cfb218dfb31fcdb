"""Draws the demo's two screenshots: a tide chart with its peaks cut off, and the mended one."""

import math
import struct
import zlib

_WIDTH, _HEIGHT, _MARGIN = 360, 160, 14
_PALETTE = [(250, 251, 253), (222, 227, 234), (176, 212, 240), (24, 100, 171), (214, 48, 49)]
_PAPER, _GRID, _WATER, _LINE, _CLIPPED = range(5)


def tide_chart(top_of_axis: float) -> bytes:
    columns = [_column(x, top_of_axis) for x in range(_WIDTH)]
    rows = (bytes([0, *(column[y] for column in columns)]) for y in range(_HEIGHT))
    chunks = {
        b"IHDR": struct.pack(">IIBBBBB", _WIDTH, _HEIGHT, 8, 3, 0, 0, 0),
        b"PLTE": bytes(channel for colour in _PALETTE for channel in colour),
        b"IDAT": zlib.compress(b"".join(rows)),
        b"IEND": b"",
    }
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        for kind, data in chunks.items()
    )


def _column(x: int, top_of_axis: float) -> list[int]:
    metres = 2.5 + 1.7 * math.sin(x / 26 - 1) + 0.3 * math.sin(x / 70)
    surface = _HEIGHT - (_HEIGHT - _MARGIN) * min(metres / top_of_axis, 1)
    line = _CLIPPED if metres > top_of_axis else _LINE

    def colour(y: int) -> int:
        if abs(y - surface) < 2:
            return line
        if y > surface:
            return _WATER
        return _GRID if x % 45 == 0 or y % 32 == _MARGIN else _PAPER

    return [colour(y) for y in range(_HEIGHT)]
