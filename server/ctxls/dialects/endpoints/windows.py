"""The context windows of well-known models, as listed by pydantic's genai-prices 0.4."""

import re

# The first pattern that is found in the model's name wins.
_WINDOWS = (
    (r"claude-(opus|sonnet)-4[-.][6-9]\b|claude-[a-z]+-[5-9]\b", 1_000_000),
    (r"claude-", 200_000),
    (r"gpt-oss", 131_072),
    (r"gpt-5(\.\d)?-chat|gpt-5\.3(?!-codex)|gpt-4o|gpt-4-turbo|\bo1-(mini|preview)", 128_000),
    (r"gpt-5\.4-(mini|nano)", 400_000),
    (r"gpt-4\.1|gpt-5\.5", 1_000_000),
    (r"gpt-5\.[46]|gpt-6", 1_050_000),
    (r"gpt-5", 400_000),
    (r"\bo[134]\b|codex-mini", 200_000),
)


def window_of(model: str | None) -> int | None:
    name = (model or "").lower()
    return next((window for pattern, window in _WINDOWS if re.search(pattern, name)), None)
