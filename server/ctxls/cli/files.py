"""Reads the files that commands are given, and reports saves."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ctxls.analysis.checker import check
from ctxls.analysis.snapshot import DocumentSnapshot
from ctxls.cli.console import print_json, refuse, show
from ctxls.cli.options import Output
from ctxls.core.document import AnyDocument
from ctxls.core.encoding import decode
from ctxls.core.errors import CtxlsError
from ctxls.store import disk
from ctxls.workspace.guarded_save import SaveResult, save
from ctxls.workspace.live_file import FileState, LiveFile


def read_version(live: LiveFile, path: Path) -> AnyDocument:
    """Another text in the live file's format."""
    return live.parse(decode(disk.read(path)[0]))


def snapshot_with_baselines(
    live: LiveFile, file_state: FileState, paths: Sequence[Path] | None
) -> DocumentSnapshot:
    snapshot = live.snapshot(file_state)
    if not paths:
        return snapshot
    counts: dict[int, int] = {}
    generation, tracker = None, live.format.tracker
    for path in paths:
        baseline = read_version(live, path)
        if live.format.name == "structured":
            units, named = tracker.items(baseline), tracker.publication(baseline)
            if units is None or named is None or named.revision is None:
                raise CtxlsError(f"The baseline {path} is not a document that a host published.")
            counts = counts if named.generation == generation else {}
            counts[named.revision], generation = len(units), named.generation
    facts = replace(snapshot.facts, accepted=baseline, trusted=True, unit_counts=counts)
    return replace(snapshot, facts=facts)


def save_repair(live: LiveFile, snapshot: DocumentSnapshot, repaired: AnyDocument) -> SaveResult:
    """A file that the host already refuses is none the worse for being partly mended."""
    return save(live, snapshot.document, repaired, force=bool(check(snapshot).errors))


def report_save(result: SaveResult, output: Output = Output.TEXT) -> None:
    """Ends the command if the save was refused."""
    says_status = result.message.lower().startswith(result.status)
    line = result.message if says_status else f"{result.status}: {result.message}"
    if output is Output.JSON:
        print_json(save_as_json(result))
    elif result.succeeded:
        show(line)
    if not result.succeeded:
        refuse(line)


def save_as_json(result: SaveResult) -> dict[str, object]:
    return {"status": result.status, "succeeded": result.succeeded, "message": result.message}
