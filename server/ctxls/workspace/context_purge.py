"""Erases redacted text from all that ctxls stores of a context."""

from collections.abc import Callable, Iterator
from pathlib import Path

from ctxls.core.encoding import decode, encode
from ctxls.core.redaction import Redactions
from ctxls.store import disk, places
from ctxls.store.atomic_file import write_private
from ctxls.store.conversations import conversation_at
from ctxls.store.ledger_purge import blob_count, purge_ledger
from ctxls.workspace.live_file import LiveFile


def step_count(live: LiveFile) -> int:
    return blob_count(live.host.ledger) if live.host.ledger.exists() else 0


def redact_moved_outputs(live: LiveFile, rules: Redactions) -> None:
    """A fork points into the folder of the conversation that it came from."""
    file_state = live.inspect(record=False)
    blocks = file_state.document.blocks if file_state.on_disk else ()
    named = (places.all_moved_outputs() / each.name for b in blocks for each in b.pointers)
    for path in {*named, *places.moved_outputs(live.path).glob("*")}:
        if path.suffix in (".txt", ".json") or path.name.startswith("."):
            _rewrite(path, rules.value)


def purge(
    live: LiveFile, rules: Redactions, advance: Callable[[], object], *, is_clean: bool
) -> None:
    """Unless the live file `is_clean`, the record of it stays, since checks compare the two."""
    file_state = live.inspect(record=False)
    current = (file_state.on_disk and file_state.document, file_state.sync_status.facts.accepted)
    spared = set() if is_clean else {text for each in current if each for text in each.texts()}
    with live.locked():
        if live.host.ledger.exists():
            purge_ledger(live.host.ledger, live.format, rules, advance, spared)
        for path in _copies_of(live):
            _rewrite(path, lambda text: live.format.redact(text, rules))
    if conversation_at(live.path):
        from ctxls.registry.index import Index

        with Index() as index:
            index.erase_overviews()


def _copies_of(live: LiveFile) -> Iterator[Path]:
    # Version 0.1 named a draft's folder at random, so any of those may be this context's.
    for prefix in (places.draft_prefix(live.path), "tmp"):
        yield from places.drafts().glob(f"{prefix}*/*")
    yield from live.host.copies()


def _rewrite(path: Path, redacted: Callable[[str], str]) -> None:
    if path.is_file() and (new := redacted(text := decode(disk.read(path)[0]))) != text:
        write_private(path, encode(new))
