"""What the ledger keeps of a structured document's publications."""

from collections.abc import Iterable
from itertools import takewhile
from typing import Any

from ctxls.formats.structured.publication import Header
from ctxls.store.records import Revision


def publication_details(header: Header, cause: str | None = None) -> dict[str, Any]:
    """`cause` says why the conversation was replaced: see `ctxls.hosts.edit_drops`."""
    return {
        "generation": header.generation,
        "revision": header.revision,
        "units": header.unit_count,
        **({"cause": cause} if cause else {}),
    }


def last_publication(newest_first: Iterable[Revision]) -> Revision | None:
    return next((each for each in newest_first if "generation" in each.details), None)


def unit_counts(newest_first: Iterable[Revision]) -> dict[int, int]:
    """How many units each recorded publication of the latest generation had."""
    publications = (each.details for each in newest_first if "generation" in each.details)
    latest = next(publications, None)
    if latest is None:
        return {}
    earlier = takewhile(lambda each: each["generation"] == latest["generation"], publications)
    return {each["revision"]: each["units"] for each in reversed([latest, *earlier])}
