"""Token estimates.

Text is measured once, as a *size* in characters. A `Calibration` turns sizes into tokens with a
straight line, so it holds for any subset of the text and therefore survives an edit.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

CHARACTERS_PER_TOKEN = 4
USUAL_IMAGE_SIZE = 1200 * CHARACTERS_PER_TOKEN
"""For an image whose dimensions are unknown."""
FRAMING_SIZE = 4 * CHARACTERS_PER_TOKEN
_OUTPUT_HEADROOM = 16_384
_NEAR_FILL = 0.8
_UNSEEN_EDIT_FALL = 0.95
# Until the context has grown this much, the reported growth says too little about the slope.
_LEAST_TELLING_GROWTH = 2000
_PLAUSIBLE_TOKENS_PER_CHARACTER = (0.1, 2.0)
# Prose and code take up to this many. One figure that is higher still must include instructions.
_MOST_USUAL_TOKENS_PER_CHARACTER = 0.5
_MOST_PLAUSIBLE_TOKENS = 10**9
# A provider that searches the web runs the model several times, and reports the sum of the inputs.
# These bound what one run can plausibly take.
_MOST_PLAUSIBLE_JUMP = 1.25
_MOST_PLAUSIBLE_OVERHEAD = 50_000


def size_of(characters: int, images: int = 0) -> int:
    """The size of one message."""
    if not characters and not images:
        return 0
    return characters + images * USUAL_IMAGE_SIZE + FRAMING_SIZE


@dataclass(frozen=True, slots=True)
class Calibration:
    """What the provider's reported usage has shown so far."""

    grown_size: int = 0
    grown_tokens: int = 0
    last_size: int = 0
    last_tokens: int = 0
    hidden_size: int = 0
    """How much of the sizes that we are told was removed by edits that we did not see."""

    is_doubting: bool = False
    """The last figure was implausibly large, and was left out. A second in a row is believed."""
    previous: "Calibration | None" = None
    """What was known before the last figure that was believed."""

    def measured(self, size: int, tokens: int) -> "Calibration":
        """Learns that a request of exactly this size took `tokens`."""
        if tokens > _MOST_PLAUSIBLE_TOKENS:
            return self
        is_plausible = tokens <= self._most_plausible_tokens(size)
        if not is_plausible and not self.is_doubting:
            return replace(self, is_doubting=True)
        learned = self._anchored(size, tokens)
        if not is_plausible or not self.last_tokens or size < self.last_size:
            return learned
        # A fall counts too, so that a figure which was too large cancels out.
        grown_size = self.grown_size + size - self.last_size
        grown_tokens = self.grown_tokens + tokens - self.last_tokens
        if grown_tokens < 0:
            grown_size = grown_tokens = 0
        return replace(learned, grown_size=grown_size, grown_tokens=grown_tokens)

    def told(self, size: int, tokens: int) -> "Calibration":
        """Learns from the size that a refusal names, which is believed at once.

        The instructions have not changed, so the whole error is put down to denser text.
        """
        overhead = self.overhead if self.overhead < tokens else 0
        learned = self._anchored(size, tokens)
        return replace(learned, grown_size=size, grown_tokens=tokens - overhead, previous=None)

    def observed(self, size: int, tokens: int) -> "Calibration":
        """The same for a size taken from a log, which edits that we did not see may have cut."""
        if size < self.last_size + self.hidden_size:
            return replace(self.measured(size, tokens), hidden_size=0)
        if self.overhead <= tokens < self.last_tokens * _UNSEEN_EDIT_FALL:
            left = round((tokens - self.overhead) / self.slope)
            return replace(self._anchored(left, tokens), hidden_size=size - left)
        return self.measured(size - self.hidden_size, tokens)

    def _anchored(self, size: int, tokens: int) -> "Calibration":
        previous = replace(self, previous=None)
        return replace(
            self, last_size=size, last_tokens=tokens, is_doubting=False, previous=previous
        )

    def _most_plausible_tokens(self, size: int) -> float:
        """New text is allowed a token for each character, as Chinese or base64 may need."""
        known = self.last_tokens * _MOST_PLAUSIBLE_JUMP or _MOST_PLAUSIBLE_OVERHEAD
        return known + max(size - self.last_size, 0)

    @property
    def slope(self) -> float:
        """Tokens for each character."""
        least, most = _PLAUSIBLE_TOKENS_PER_CHARACTER
        slope = 1 / CHARACTERS_PER_TOKEN
        if self.grown_size >= _LEAST_TELLING_GROWTH:
            slope = min(max(self.grown_tokens / self.grown_size, least), most)
        elif self.last_size >= _LEAST_TELLING_GROWTH:
            slope = _MOST_USUAL_TOKENS_PER_CHARACTER
        return min(slope, self.last_tokens / self.last_size) if self.last_size else slope

    @property
    def overhead(self) -> int:
        """The tokens of a request that lie outside the context: instructions and tools."""
        return round(self.last_tokens - self.slope * self.last_size)


class Limit(NamedTuple):
    """The size of a request at which an agent compacts or stops."""

    tokens: int
    window: int
    """No single request is larger."""
    source: str
    """Where the figure came from, such as `the autoCompactWindow setting`."""
    compacts: bool = False
    """The agent acts by itself, on the usage of its last reply. Otherwise the provider refuses."""

    @classmethod
    def within(cls, window: int, source: str) -> "Limit":
        return cls(window - _usual_headroom(window), window, f"{source}, less room for the reply")

    def or_sooner(self, own: "Limit | None") -> "Limit":
        """This limit of a provider's, or the agent's `own` if the agent compacts before it."""
        is_sooner = own is not None and own.compacts and own.tokens <= self.tokens
        return own._replace(window=self.window) if own and is_sooner else self

    @property
    def explanation(self) -> str:
        event = "the agent compacts or stops" if self.compacts else "a request is too large"
        return f"At {self.tokens:,} tokens {event}, according to {self.source}."


def _usual_headroom(window: int) -> int:
    return min(_OUTPUT_HEADROOM, window // 4)


@dataclass(frozen=True, slots=True)
class Budget:
    window: int | None = None
    calibration: Calibration = field(default_factory=Calibration)
    fixed_size: int = 0
    """The size of the instructions and tool schemas, where the host tells it."""
    headroom: int | None = None
    known_limit: Limit | None = None
    is_all_counted: bool = False
    """The sizes cover the whole request, so no error of the estimate can lie outside them."""

    @property
    def limit(self) -> int | None:
        """The most that a request may hold, once the output has its room."""
        if self.known_limit:
            return self.known_limit.tokens
        if self.window is None:
            return None
        headroom = _usual_headroom(self.window) if self.headroom is None else self.headroom
        return self.window - headroom

    @property
    def explanation(self) -> str | None:
        """Where `limit` came from."""
        if self.known_limit:
            return self.known_limit.explanation
        if self.window is None:
            return None
        return f"The limit is the window of {self.window:,} tokens, less room for the reply."

    @property
    def near_limit(self) -> int | None:
        return None if self.limit is None else int(self.limit * _NEAR_FILL)

    @property
    def slope(self) -> float:
        """Tokens for each character."""
        size, tokens = self.calibration.last_size, self.calibration.last_tokens
        if self.is_all_counted and size >= _LEAST_TELLING_GROWTH:
            return min(tokens / size, _PLAUSIBLE_TOKENS_PER_CHARACTER[1])
        return self.calibration.slope

    def tokens_of(self, size: int) -> int:
        """The estimate for a piece of a context."""
        return round(size * self.slope)

    def request_tokens(self, size: int) -> int:
        """The estimate for a whole request whose context has this size."""
        growth = size + self.fixed_size - self.calibration.last_size
        return self.calibration.last_tokens + self.tokens_of(growth)

    def is_surely_over(self, size: int) -> bool:
        """Whether to refuse a request. Only a request that is sent can correct a wrong figure.

        So the latest figure alone never refuses one, and nor does an inferred overhead that would
        leave no room for a context.
        """
        if self.limit is None:
            return False
        opinions = (self.calibration, self.calibration.previous or self.calibration)
        return all(
            round((size + self.fixed_size) * each.slope) + min(each.overhead, self.limit // 2)
            > self.limit
            for each in opinions
        )
