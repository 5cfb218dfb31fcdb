"""A request's JSON body, split into members and messages that stay undecoded bytes."""

import re
import secrets
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import msgspec

from ctxls.core import exact_json
from ctxls.core.encoding import decode, encode
from ctxls.core.errors import CtxlsError
from ctxls.core.json_redaction import repeats_a_key
from ctxls.core.parts import WireMessage
from ctxls.core.redaction import Redactions
from ctxls.dialects.wire_shape import WIRE_SHAPE

RawMessage = bytes | WireMessage
"""One message of a history, as JSON or decoded."""

_ELEMENTS_PER_PIECE = 256
_ELEMENTS_PER_COMPARISON = 32
_COMMA = re.compile(rb"[ \t\r\n]*,[ \t\r\n]*")

_Json = bytes | msgspec.Raw
_MEMBERS = msgspec.json.Decoder(dict[str, msgspec.Raw])
_ELEMENTS = msgspec.json.Decoder(list[msgspec.Raw])


class UnreadableBodyError(CtxlsError):
    """The message says why, and quotes nothing of the body."""


def to_json(value: object) -> bytes:
    """ASCII, so that half a surrogate pair is written as it was read."""
    return exact_json.ascii_text(value).encode()


def decoded(item: RawMessage) -> Any:
    return _load(item) if isinstance(item, bytes) else item


class Envelope(NamedTuple):
    """A body that has the request itself as its member `name`."""

    body: "Body"
    name: str


@dataclass(frozen=True)
class Body:
    _members: Mapping[str, _Json]
    _source: bytes = field(default=b"{}", compare=False, repr=False)
    _arrays: Mapping[str, list[bytes]] = field(default_factory=dict, compare=False, repr=False)
    """Those of the members that are already split."""
    envelope: Envelope | None = None

    @classmethod
    def parse_after(cls, data: bytes, name: str, earlier: Sequence[RawMessage]) -> Self:
        """As `parse`, but skips what the array `name` has in common with an `earlier` history."""
        known, start, end = _repeated_run(data, earlier)
        if not known:
            return cls.parse(data)
        # A stand-in takes the run's place. Where it turns up shows that the run was that array's.
        stand_in = to_json(secrets.token_hex(16))
        try:
            members: dict[str, _Json] = {**_MEMBERS.decode(data[:start] + stand_in + data[end:])}
            first, *new = map(bytes, _ELEMENTS.decode(array := bytes(members[name])))
        except (ValueError, RecursionError, KeyError):
            return cls.parse(data)
        if first != stand_in:
            return cls.parse(data)
        before, _, after = array.partition(stand_in)
        members[name] = msgspec.Raw(memoryview(data)[start - len(before) : end + len(after)])
        return cls(members, data, {name: known + new})

    @classmethod
    def parse(cls, data: bytes) -> Self:
        try:
            return cls(_MEMBERS.decode(data), data)
        except (ValueError, RecursionError):
            # msgspec refuses half a surrogate pair, and such a history is one to be mended.
            members = _load(data)
        if not isinstance(members, dict):
            raise UnreadableBodyError("it is not a JSON object")
        return cls({name: to_json(value) for name, value in members.items()}, data)

    def unwrapped(self, envelopes: Iterable[str]) -> Self:
        """The request in the first of these members, or else this body. It is written wrapped."""
        for name in envelopes:
            if name in self._members:
                return replace(self.parse(self.raw(name)), envelope=Envelope(self, name))
        return self

    def raw(self, name: str) -> bytes:
        return bytes(self._members.get(name, b"null"))

    def get(self, name: str) -> Any:
        return _load(self.raw(name))

    def text(self, name: str) -> str | None:
        value = self.get(name)
        return value if isinstance(value, str) else None

    def is_array(self, name: str) -> bool:
        return memoryview(self._members.get(name, b"null"))[0] == ord("[")

    def elements(self, name: str) -> list[bytes]:
        if not self.is_array(name):
            raise UnreadableBodyError(f"`{name}` is not a list")
        if name in self._arrays:
            return self._arrays[name]
        try:
            return list(map(bytes, _ELEMENTS.decode(self._members[name])))
        except (ValueError, RecursionError):
            return list(map(to_json, self.get(name)))

    def with_member(self, name: str, value: object) -> Self:
        return type(self)({**self._members, name: to_json(value)}, envelope=self.envelope)

    def redacted(self, redactions: Redactions, skipped: str | None = None) -> Self:
        """This very body if nothing in it changes. The model's name is the provider's own."""
        if not redactions:
            return self
        body = self._with_members_redacted(redactions, skipped)
        if self.envelope is None:
            return body
        outer, name = self.envelope
        envelope = Envelope(outer.redacted(redactions, name), name)
        return self if body is self and envelope.body is outer else replace(body, envelope=envelope)

    def _with_members_redacted(self, redactions: Redactions, skipped: str | None) -> Self:
        self._refuse_repeated_keys(skipped)
        kept = {name: raw for name, raw in self._members.items() if name in (skipped, "model")}
        rest = decode(type(self)({**self._members, **dict.fromkeys(kept, b"null")}).joined())
        redacted = redactions.json_source(rest, WIRE_SHAPE)
        if redacted == rest:
            return self
        return type(self)({**self.parse(encode(redacted))._members, **kept})

    def _refuse_repeated_keys(self, skipped: str | None) -> None:
        """Only a key's last value is read here, but all would be sent."""
        source = self._source
        if skipped and skipped in self._members:
            source = source.replace(self._members[skipped], b"null", 1)
        if repeats_a_key(source):
            raise UnreadableBodyError("an object in it has the same key twice")

    def joined(self) -> bytes:
        members = (to_json(name) + b":" + bytes(value) for name, value in self._members.items())
        return b"{" + b",".join(members) + b"}"

    def pieces(self, name: str, elements: Iterable[RawMessage]) -> list[bytes]:
        """The body with these elements in the array `name`. Joined, the pieces are its JSON."""
        return self._pieces_with(name, _array(elements))

    def _pieces_with(self, name: str, member: list[bytes]) -> list[bytes]:
        pieces: list[bytes] = []
        for key, value in {**self._members, name: b""}.items():
            pieces += (b"," if pieces else b"{", to_json(key), b":")
            pieces += member if key == name else [bytes(value)]
        pieces.append(b"}")
        outer = self.envelope
        return outer.body._pieces_with(outer.name, pieces) if outer else pieces


def _repeated_run(data: bytes, earlier: Sequence[RawMessage]) -> tuple[list[bytes], int, int]:
    """The first of the `earlier` items, as far as they stand in a row in `data`, and their span."""
    if not earlier or not isinstance(earlier[0], bytes) or (start := data.find(earlier[0])) < 0:
        return [], 0, 0
    run, end = [earlier[0]], start + len(earlier[0])
    if comma := _COMMA.match(data, end):
        # Comparing many at once is faster. The first batch that differs is gone through singly.
        for size in (_ELEMENTS_PER_COMPARISON, 1):
            while batch := earlier[len(run) : len(run) + size]:
                texts = [item for item in batch if isinstance(item, bytes)]
                joined = comma[0].join([b"", *texts])
                if len(texts) < len(batch) or not data.startswith(joined, end):
                    break
                run += texts
                end += len(joined)
    return run, start, end


def _array(elements: Iterable[RawMessage]) -> list[bytes]:
    encoded = [each if type(each) is bytes else to_json(each) for each in elements]
    pieces: list[bytes] = []
    for start in range(0, len(encoded), _ELEMENTS_PER_PIECE):
        pieces += (b",", b",".join(encoded[start : start + _ELEMENTS_PER_PIECE]))
    return [b"[", *pieces[1:], b"]"]


def _load(data: bytes) -> Any:
    try:
        return exact_json.loads(data)
    except ValueError:
        raise UnreadableBodyError("it is not valid JSON") from None
    except RecursionError:
        raise UnreadableBodyError("it nests too deeply") from None
