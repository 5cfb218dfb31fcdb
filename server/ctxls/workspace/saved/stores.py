"""Asks every agent's store at once. One that cannot be read never hides the others."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from ctxls.agents.saved import SavedConversation, Store
from ctxls.agents.table import AGENTS
from ctxls.core.errors import CtxlsError
from ctxls.core.inert import visible


def store_of(agent: str | None) -> Store | None:
    known = AGENTS.get(agent or "")
    return known.store(os.environ) if known and known.store else None


def saved_of_project(directory: Path) -> list[SavedConversation]:
    """Those of the innermost project that `directory` lies in. A home is no project of others."""
    directory, home = directory.resolve(), Path.home().resolve()
    for project in (
        directory,
        *(each for each in directory.parents if not home.is_relative_to(each)),
    ):
        found = _from_all(lambda store: store.conversations(project))  # noqa: B023
        if own := [each for each in found if each.project and Path(each.project) == project]:
            return own
    return []


def all_saved() -> list[SavedConversation]:
    return _from_all(lambda store: store.conversations(None))


def saved_starting_with(start: str) -> list[SavedConversation]:
    return _from_all(lambda store: store.find(start))


def recognise(path: Path) -> SavedConversation | None:
    return next(filter(None, (store.recognise(path.absolute()) for store in _stores())), None)


def _stores() -> Iterator[Store]:
    return filter(None, map(store_of, AGENTS))


def _from_all(ask: Callable[[Store], Iterable[SavedConversation]]) -> list[SavedConversation]:
    """Newest first. Where two files have one ID, the newer stands for it."""
    found: list[SavedConversation] = []
    for store in _stores():
        try:
            found += ask(store)
        except (CtxlsError, OSError) as error:
            logging.getLogger(__name__).warning("warning: %s", visible(str(error)))
    found.sort(key=lambda each: each.modified)
    newest = {(each.agent, each.agent_id): each for each in found}
    _break_cycles(newest)
    return sorted(newest.values(), key=lambda each: -each.modified)


def _break_cycles(by_id: dict[tuple[str, str], SavedConversation]) -> None:
    """A listing puts each under its parent, so one that is its own ancestor would be hidden."""
    reached_from: dict[tuple[str, str], tuple[str, str]] = {}
    for start in by_id:
        key = start
        while key in by_id and key not in reached_from:
            reached_from[key] = start
            key = key[0], by_id[key].parent or ""
        if reached_from.get(key) == start:
            by_id[key] = replace(by_id[key], parent=None)
