"""Names for calls that have no ID on the wire. A result is then known by its tool and its place."""

_SEPARATOR = "#"


def numbered_id(tool: str, number: int) -> str:
    """`number` counts that tool's calls, or its results, within one message."""
    return f"{tool}{_SEPARATOR}{number}"


def number_in(call_id: str) -> int | None:
    """None for an ID of the wire's own."""
    _, separator, number = call_id.rpartition(_SEPARATOR)
    return int(number) if separator and number.isdecimal() and len(number) < 10 else None
