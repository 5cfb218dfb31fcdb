"""Holds decoded JSON to the limit on nesting, without recursion."""

from itertools import chain
from typing import Any

from ctxls.core.limits import MAX_JSON_DEPTH


def is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_JSON_DEPTH + 1):
        holders = [each for each in level if isinstance(each, dict | list)]
        if not holders:
            return False
        level = [*chain(*(each.values() if isinstance(each, dict) else each for each in holders))]
    return True
