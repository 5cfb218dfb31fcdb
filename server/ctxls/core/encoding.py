"""Bytes to text and back, losing nothing.

A byte that is not UTF-8 becomes a lone surrogate, so a parser can point at it and a save can
put it back. Anything that leaves for an editor or a model goes through `well_formed` first.
"""

import re

LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def first_undecodable(text: str) -> int | None:
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError as error:
            return error.start
    return None


def well_formed(text: str) -> str:
    return text if first_undecodable(text) is None else LONE_SURROGATE.sub("\ufffd", text)
