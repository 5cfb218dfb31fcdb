"""Reads a reply as its bytes go by, whether it is one JSON object or a stream of events."""

from ctxls.core import exact_json
from ctxls.dialects.endpoints.endpoint import Endpoint, Json, Reply

_WRONG_SHAPE = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


class ReplyReader:
    """A reply that cannot be read is no error: the file shows it once the agent sends it back."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._assembler = endpoint.assembler()
        self._unread = bytearray()
        self._event: list[bytes] = []
        self._is_stream: bool | None = None
        self.has_ended = False
        self.error: bytes | None = None
        """What the provider sent in place of a reply, after it had given status 200."""

    def feed(self, data: bytes, *, is_last: bool) -> Reply | None:
        """Returns the reply once, with the bytes that complete it."""
        if self.has_ended:
            return None
        self._unread += data
        if self._is_stream is None and (start := self._unread.lstrip()):
            self._is_stream = not start.startswith(b"{")
        self.has_ended = is_last
        try:
            if not self._is_stream:
                whole = self._unless_error(bytes(self._unread)) if is_last else None
                return self._endpoint.read_reply(whole) if whole else None
            if is_last:
                self._unread += b"\n\n"
            if is_last or b"\n" in data:
                self._take_lines()
            return self._assembler.reply() if self.has_ended and not self.error else None
        except _WRONG_SHAPE:
            self.has_ended = True
            return None

    def _take_lines(self) -> None:
        *lines, rest = bytes(self._unread).split(b"\n")
        self._unread = bytearray(rest)
        for line in lines:
            if line.startswith(b"data:"):
                self._event.append(line.removeprefix(b"data:"))
            elif line.startswith(b"error:"):  # Older releases of llama.cpp.
                self.error, self.has_ended = line.removeprefix(b"error:"), True
            elif not line.strip():
                data, self._event = b"\n".join(self._event).strip(), []
                if data.startswith(b"{") and (event := self._unless_error(data)):
                    self._assembler.take(event)
                self.has_ended |= data == b"[DONE]" or self._assembler.has_ended

    def _unless_error(self, data: bytes) -> Json | None:
        value: Json = exact_json.loads(data)
        if value.get("error") or value.get("type") in ("error", "response.failed"):
            self.error, self.has_ended = data, True
            return None
        return value
