"""Tells an edit that somebody took further from one that was written over."""

from difflib import SequenceMatcher

from ctxls.core.document import AnyDocument
from ctxls.core.format import AnyFormat
from ctxls.core.lines import with_lf

_LEAST_LIKENESS = 0.6
_MOST_COMPARED_TEXTS = 10
_MOST_COMPARED_CHARACTERS = 1000


def was_reworked(
    format: AnyFormat, base: AnyDocument, draft: AnyDocument, later: AnyDocument
) -> bool:
    """Nothing that the draft replaced is back, and each text that it lost has a descendant."""
    shared = set(base.texts()).intersection(draft.texts(), later.texts())
    old, saved, now = (_texts(format, each, shared) for each in (base, draft, later))
    missing, replaced, new = saved - old - now, old - saved, now - old - saved
    if not missing or replaced & now or len(missing) > _MOST_COMPARED_TEXTS:
        return False
    rivals, heirs = (sorted(each)[:_MOST_COMPARED_TEXTS] for each in (replaced, new))
    return all(any(_descends(heir, text, rivals) for heir in heirs) for text in missing)


def _descends(heir: str, text: str, rivals: list[str]) -> bool:
    if f"\n{text}\n" in f"\n{heir}\n" and not any(text in rival for rival in rivals):
        return True
    return _likeness(heir, text) > max([_LEAST_LIKENESS, *(_likeness(heir, r) for r in rivals)])


def _likeness(first: str, second: str) -> float:
    first, second = first[:_MOST_COMPARED_CHARACTERS], second[:_MOST_COMPARED_CHARACTERS]
    return SequenceMatcher(None, first, second).ratio()


def _texts(format: AnyFormat, document: AnyDocument, skipped: set[str]) -> set[str]:
    return {
        with_lf(format.read_part(document, index, part)).strip()
        for index, block in enumerate(document.blocks)
        if block.text not in skipped and block.entry
        for part in block.entry.parts
    }
