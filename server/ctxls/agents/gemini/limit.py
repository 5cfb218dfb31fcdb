"""Where Gemini CLI compacts, as its `ChatCompressionService` has it in release 0.72.0."""

from ctxls.agents.gemini.settings import read_settings
from ctxls.agents.limits import LimitClues
from ctxls.core.tokens import Limit

_WINDOW = 1_048_576
_GEMMA_WINDOW = 256_000
_USUAL_SHARE = 0.5


def limit(clues: LimitClues) -> Limit:
    window = _GEMMA_WINDOW if (clues.model or "").startswith("gemma-4") else _WINDOW
    share = read_settings(clues.invocation).value("model", "compressionThreshold")
    source = "Gemini CLI's model.compressionThreshold setting"
    if type(share) not in (int, float) or not share > 0:
        share, source = _USUAL_SHARE, "Gemini CLI's default of half its window"
    return Limit(int(window * min(share, 1)), window, source, compacts=True)
