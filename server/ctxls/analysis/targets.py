"""A size to trim to, as a person writes it."""

import re
from fractions import Fraction

from ctxls.core.errors import CtxlsError
from ctxls.core.inert import excerpt

_TARGET = re.compile(r"([0-9]{1,3}(?:[,_][0-9]{3})+|[0-9]{0,15}\.?[0-9]{1,15}) ?([km%]?)")
_UNITS = {"": 1, "k": 1000, "m": 1_000_000}


def parse_target(written: str, whole: int, name_of_whole: str = "the present size") -> int:
    """A percentage is a share of `whole`."""
    found = _TARGET.fullmatch(written.strip().lower())
    number = Fraction(found[1].replace(",", "")) if found else 0
    if not found or not number or (not found[2] and number % 1):
        raise CtxlsError(
            f"“{excerpt(written, 24)}” is not a target. Give tokens, as in 120000 or 120k, or a "
            f"share of {name_of_whole}, as in 50%."
        )
    unit = Fraction(whole, 100) if found[2] == "%" else _UNITS[found[2]]
    return max(int(number * unit), 1)


def parse_fit(written: str, limit: int) -> int:
    return parse_target(written, limit, "the size at which the agent would compact or stop")
