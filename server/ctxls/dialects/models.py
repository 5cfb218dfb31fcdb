"""What is known of particular models."""

import re

from ctxls.dialects.limits import FIRST_CLAUDE_WITHOUT_PREFILL

# From the model profiles of pydantic-ai 2.82: the first version of each family that binds.
_BINDS_FROM = {"fable": (5, 1), "mythos": (5, 2), "opus": (5, 5), "sonnet": (5, 5), "haiku": (5, 5)}
# Clouds and routers add a prefix or a suffix, and some write the version with a dot.
_CLAUDE = re.compile(r"claude-([a-z]+)-(\d{1,2})(?!\d)(?:[-.](\d{1,2})(?!\d))?")
_OLD_CLAUDE = re.compile(r"claude-(?:[234]\b|instant|v[12])")


def takes_prefill(model: str | None) -> bool:
    """Whether one of Anthropic's models is known to go on from a final assistant message."""
    name = (model or "").lower()
    if match := _CLAUDE.search(name):
        return (int(match[2]), int(match[3] or 0)) < FIRST_CLAUDE_WITHOUT_PREFILL
    return bool(_OLD_CLAUDE.search(name))


def binds_thinking(model: str | None) -> bool:
    """Whether signed thinking is valid only after the messages that it first followed.

    An unknown name may be an alias of a model that binds, so the answer for it is yes.
    """
    name = (model or "").lower()
    match = _CLAUDE.search(name)
    if match and match[1] in _BINDS_FROM:
        return (int(match[2]), int(match[3] or 0)) >= _BINDS_FROM[match[1]]
    return not _OLD_CLAUDE.search(name)
