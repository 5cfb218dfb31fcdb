"""Token estimates.

Text is measured once, as a *size* in characters. A `Calibration` turns sizes into tokens with a
straight line, so it holds for any subset of the text and therefore survives an edit.
"""

from dataclasses import dataclass, field, replace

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
        """A refusal names the size of one request, so its figure is believed at once."""
        return replace(self._anchored(size, tokens), previous=None)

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
        return min(slope, self.last_tokens / self.last_size) if self.last_size else slope

    @property
    def overhead(self) -> int:
        """The tokens of a request that lie outside the context: instructions and tools."""
        return round(self.last_tokens - self.slope * self.last_size)


@dataclass(frozen=True, slots=True)
class Budget:
    window: int | None = None
    calibration: Calibration = field(default_factory=Calibration)
    fixed_size: int = 0
    """The size of the instructions and tool schemas, where the host tells it."""
    headroom: int | None = None

    @property
    def limit(self) -> int | None:
        """The most that a request may hold, once the output has its room."""
        if self.window is None:
            return None
        usual_headroom = min(_OUTPUT_HEADROOM, self.window // 4)
        return self.window - (usual_headroom if self.headroom is None else self.headroom)

    @property
    def near_limit(self) -> int | None:
        return None if self.limit is None else int(self.limit * _NEAR_FILL)

    def tokens_of(self, size: int) -> int:
        """The estimate for a piece of a context."""
        return round(size * self.calibration.slope)

    def request_tokens(self, size: int) -> int:
        """The estimate for a whole request whose context has this size."""
        return self.tokens_of(size + self.fixed_size) + self.calibration.overhead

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
