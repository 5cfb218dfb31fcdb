"""A source unit against its published form. The first fault is the one that the host names."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from ctxls.core.findings import Fixes
from ctxls.core.inert import counted, excerpt
from ctxls.core.spans import Span
from ctxls.formats.json_text.decoder import canonical
from ctxls.formats.json_text.source import Path, Source
from ctxls.formats.structured import units
from ctxls.formats.structured.faults import JsonFault, first_few, one_edit, shown
from ctxls.formats.structured.rules import Reason
from ctxls.formats.structured.unit_form import check_keys, check_text, not_an_object

_Object = dict[str, Any]
# For each array of a unit: what its elements are called, the key that names one, and the reason.
_ARRAYS = {
    "messages": ("message", "id", Reason.INCOMPLETE_UNIT),
    "texts": ("slot", "slot", Reason.CHANGED_SLOTS),
}


def compare_unit(source: Source, unit: _Object, published: _Object) -> Iterator[JsonFault]:
    yield from _compare_array(source, (), unit, published, "messages")
    yield from _compare_members(source, (), unit, published, Reason.CHANGED_UNIT, "messages")


def _compare_array(
    source: Source, path: Path, holder: _Object, published: _Object, key: str
) -> Iterator[JsonFault]:
    noun, name_key, reason = _ARRAYS[key]
    at = (*path, key)
    elements, expected = holder.get(key), published.get(key)
    if not isinstance(expected, list) or not all(isinstance(each, dict) for each in expected):
        return
    expected_names = [units.string_at(element, name_key) for element in expected]
    listing = f"{counted(len(expected), noun)} ({excerpt(', '.join(expected_names)) or 'none'})"
    if not isinstance(elements, list):
        if key in holder:
            yield _changed(source, at, expected, reason)
        else:
            yield _missing(source, path, key, published, reason)
        return
    names = [units.string_at(element, name_key) for element in elements]
    restore = partial(
        _restore_array, source, at, names, dict(zip(expected_names, expected, strict=True))
    )
    if len(elements) != len(expected):
        advice = 'To remove a text, set it to "".' if key == "texts" else "Keep or delete it whole."
        cause = f"This was published with {listing} and now has {len(elements)}. {advice}"
        yield JsonFault(reason, source.mark(at), cause, restore())
        return
    compare = _compare_message if key == "messages" else _compare_slot
    faults = first_few(
        fault
        for index, (element, model) in enumerate(zip(elements, expected, strict=True))
        for fault in compare(source, (*at, index), element, model)
    )
    if faults and names != expected_names and sorted(names) == sorted(expected_names):
        cause = f"The {listing} must stay in this published order."
        faults = (JsonFault(faults[0].reason, source.mark(at), cause, restore()),)
    yield from faults


def _restore_array(
    source: Source, path: Path, names: list[str], expected: dict[str, _Object]
) -> Fixes:
    """Elements that are still there keep their edits. It is unsafe if any other has to go."""
    children = source.children(path).values()
    kept: dict[str, Span] = {name: child.value for name, child in zip(names, children, strict=True)}
    elements = [kept.get(name, element) for name, element in expected.items()]
    loses_nothing = len(kept) == len(names) and kept.keys() <= expected.keys()
    title = f"Restore the published {_ARRAYS[str(path[-1])][0]}s"
    return one_edit(title, partial(source.rebuild, path, elements), safe=loses_nothing)


def _compare_message(
    source: Source, path: Path, message: Any, model: _Object
) -> Iterator[JsonFault]:
    if not isinstance(message, dict):
        yield not_an_object(source, path, "A message").also_fixed_by(_restore(source, path, model))
        return
    yield from _compare_array(source, path, message, model, "texts")
    yield from _compare_members(source, path, message, model, Reason.CHANGED_METADATA, "texts")


def _compare_slot(source: Source, path: Path, slot: Any, model: _Object) -> Iterator[JsonFault]:
    if not isinstance(slot, dict):
        meant = {**model, "text": slot} if isinstance(slot, str) else model
        yield not_an_object(source, path, "A slot").also_fixed_by(_restore(source, path, meant))
        return
    yield from check_keys(source, path, slot, units.SLOT_KEYS, Reason.UNEXPECTED_FIELDS, model)
    if "slot" in slot and "slot" in model:
        yield from _compare(
            source, (*path, "slot"), slot["slot"], model["slot"], Reason.CHANGED_SLOTS
        )
    yield from check_text(source, path, slot, Reason.CHANGED_SLOTS)


def _compare_members(
    source: Source, path: Path, members: _Object, model: _Object, reason: Reason, but: str | None
) -> Iterator[JsonFault]:
    for key, value in members.items():
        if key == but:
            continue
        if key in model:
            yield from _compare(source, (*path, key), value, model[key], reason)
        else:
            yield JsonFault(
                reason,
                source.child((*path, key)).key,
                f"The key {shown(key)} was not published, and none may be added.",
                one_edit("Remove the key", partial(source.remove, (*path, key)), safe=True),
            )
    for key in model:
        if key not in members and key != but:
            yield _missing(source, path, key, model, reason)


def _compare(
    source: Source, path: Path, value: Any, model: Any, reason: Reason
) -> Iterator[JsonFault]:
    if canonical(value) == canonical(model):
        return
    if isinstance(value, dict) and isinstance(model, dict) and value:
        yield from _compare_members(source, path, value, model, reason, None)
    elif isinstance(value, list) and isinstance(model, list) and len(value) == len(model):
        for index, (element, expected) in enumerate(zip(value, model, strict=True)):
            yield from _compare(source, (*path, index), element, expected, reason)
    else:
        yield _changed(source, path, model, reason)


def _changed(source: Source, path: Path, model: Any, reason: Reason) -> JsonFault:
    cause = f"This was published as {shown(model)}, and only texts may change."
    holds_texts = path[-1] in _ARRAYS
    return JsonFault(
        reason, source.mark(path), cause, _restore(source, path, model, not holds_texts)
    )


def _missing(source: Source, path: Path, key: str, model: _Object, reason: Reason) -> JsonFault:
    return JsonFault(
        reason,
        source.mark(path),
        f"The key {shown(key)} is missing. It was published as {shown(model[key])}.",
        one_edit(f"Restore {shown(key)}", partial(source.add, path, key, model), safe=True),
    )


def _restore(source: Source, path: Path, model: Any, safe: bool = False) -> Fixes:
    return one_edit("Restore what was published", partial(source.replace, path, model), safe=safe)
