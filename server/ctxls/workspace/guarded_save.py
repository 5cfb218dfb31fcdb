"""The guarded save: merge with the file, validate, and replace it atomically.

A writer that shares no lock may slip in at any point; `_put_in_place` merges its text forward.
"""

import stat
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from ctxls.analysis.snapshot import DocumentSnapshot
from ctxls.core.document import AnyDocument
from ctxls.core.encoding import decode, encode
from ctxls.core.errors import CtxlsError
from ctxls.core.facts import Facts
from ctxls.core.format import Merge, Side
from ctxls.core.limits import MAX_FILE_BYTES
from ctxls.hosts.host import DiskFile, State
from ctxls.store import atomic_file, disk, writers
from ctxls.store.ledger import LedgerError
from ctxls.workspace.blame import blame
from ctxls.workspace.conflicts import Conflict
from ctxls.workspace.draft_record import DraftRecord
from ctxls.workspace.growth import Growth, find_growth
from ctxls.workspace.live_file import FileState, LiveFile
from ctxls.workspace.merge_trace import Trace
from ctxls.workspace.save_result import ConflictError, SaveRefusedError, SaveResult, SaveStatus

__all__ = ["LOST_EDIT", "DraftChange", "SaveResult", "SaveStatus", "save"]

_MOST_ATTEMPTS = 20
LOST_EDIT = " An earlier edit was lost, and can be reapplied."
_GAVE_WAY = "Kept theirs, and discarded your version of what clashed."
_UNKNOWN_BASE = (
    "it is not known which version of the file this text came from, so it cannot be merged. "
    "Keeping yours would replace the whole file."
)


class DraftChange(NamedTuple):
    base: AnyDocument
    draft: AnyDocument


def save(
    live: LiveFile,
    base: AnyDocument | None,
    draft: AnyDocument,
    *,
    force: bool = False,
    prefer: Side | None = None,
    shown: str | None = None,
    earlier: Sequence[DraftChange] = (),
    trace: Trace | None = None,
    is_restore: bool = False,
) -> SaveResult:
    """`force` overrides errors and a staged proposal.

    `prefer` settles conflicts: all of them, or only those of the conflict whose token is `shown`.
    Without a `base`, every difference from the file is a conflict. `earlier` changes are saved
    together with the draft. A caller that composed the draft gives the `trace` that knows it.
    """
    try:
        if live.path.is_symlink():
            target = live.path.readlink()
            raise SaveRefusedError(f"{live.path} is a symbolic link. Open {target} and save there.")
        with live.locked_to_save():
            record = DraftRecord(live.host, is_restore)
            return _Save(live, base, draft, earlier, force, prefer, shown, record, trace).run()
    except SaveRefusedError as refusal:
        return refusal.result
    except CtxlsError as error:
        return SaveRefusedError(str(error)).result
    except OSError as error:
        return SaveRefusedError(_cannot_write(live, error)).result


def _cannot_write(live: LiveFile, error: OSError) -> str:
    return f"cannot write in {live.path.parent}: {disk.explain(error)}."


@dataclass
class _Save:
    live: LiveFile
    base: AnyDocument | None
    draft: AnyDocument
    earlier: Sequence[DraftChange]
    force: bool
    prefer: Side | None
    shown: str | None
    record: DraftRecord
    trace: Trace | Growth | None
    gave_way: bool = False

    @property
    def _changes(self) -> list[DraftChange]:
        assert self.base is not None
        return [*self.earlier, DraftChange(self.base, self.draft)]

    def run(self) -> SaveResult:
        for _ in range(_MOST_ATTEMPTS):
            with suppress(atomic_file.OvertakenError):
                return self._attempt()
        raise SaveRefusedError("another program keeps rewriting the file. Try again.")

    def _attempt(self) -> SaveResult:
        file_state = self.live.inspect_while_locked()
        if isinstance(file_state.problem, disk.MissingFileError):
            raise SaveRefusedError(
                f"{file_state.problem} A deleted file is never made again by a save."
            )
        current = file_state.document
        assert file_state.on_disk is not None
        if writers.is_open(self.live.path):
            raise writers.BeingWrittenError(self.live.path)
        if not writers.is_unchanged(self.live.path, file_state.on_disk.status):
            raise atomic_file.OvertakenError
        if self.base is None:
            self.base = self._stand_in_for_base(current)
        if all(draft.equals_but_for_line_ends(base) for base, draft in self._changes):
            caveat = LOST_EDIT if file_state.sync_status.lost_draft else ""
            return self._result(SaveStatus.UNCHANGED, "Nothing was changed.", file_state, caveat)
        facts = replace(file_state.sync_status.facts, is_linked=False)
        self.trace = self.trace or self._trace_to(current, facts)
        merged = self._merge(self._changes, current, facts)
        if merged.equals(current):
            self.record.keep_unwritten(self.draft, self.trace)
            return self._result(
                SaveStatus.UNCHANGED, "The file already holds this edit.", file_state
            )
        if self.live.format.check(current, facts).read_only:
            raise SaveRefusedError(
                "the file is in another tool's format, which is never rewritten."
            )
        self._refuse_staged_proposal(current, self.base, facts)
        self._validate(merged, current, facts)
        return self._write(file_state, merged)

    def _trace_to(self, current: AnyDocument, facts: Facts) -> Trace | Growth | None:
        """Which turn is which, by the ledger. None if no merge is due, or it is unreadable."""
        bases, host = [change.base for change in self._changes], self.live.host
        if self.earlier or not bases[0].equals_but_for_line_ends(current):
            with suppress(LedgerError), host.ledger.reading() as transaction:
                is_published = (
                    not self.earlier and facts.accepted and current.equals(facts.accepted)
                )
                growth = is_published and find_growth(host.format, transaction, bases[0], current)
                return growth or Trace(host, transaction, current, bases)
        return None

    def _refuse_staged_proposal(
        self, current: AnyDocument, base: AnyDocument, facts: Facts
    ) -> None:
        if not self.force and self.live.host.holds_staged_proposal(current, base, facts):
            raise SaveRefusedError(
                "the file holds a change that the model has staged, and a save now would make the "
                "host drop every edit. Wait for its next request, or, if that change is your own, "
                "force the save.",
                can_force=True,
            )

    def _stand_in_for_base(self, current: AnyDocument) -> AnyDocument:
        """A substitute for an unknown base, which makes the merge take the chosen side whole."""
        if not self.draft.equals_but_for_line_ends(current):
            self._settle(Conflict((), self.draft, self.draft, current), _UNKNOWN_BASE)
        return self.draft if self.gave_way else current

    def _merge(
        self, changes: Sequence[DraftChange], theirs: AnyDocument, facts: Facts
    ) -> AnyDocument:
        keeping_mine = self._merge_preferring(Side.MINE, changes, theirs, facts)
        if not keeping_mine.conflicts:
            return keeping_mine.document
        giving_way = self._merge_preferring(Side.THEIRS, changes, theirs, facts)
        keeping_theirs = giving_way.document
        if keeping_mine.document.equals(self.draft) and keeping_theirs.equals(theirs):
            self._refuse_broken_structure()
        # Among several changes, how one is settled can make the next one clash.
        phrases = list(dict.fromkeys(keeping_mine.conflicts + giving_way.conflicts))
        conflict = Conflict(phrases, self.draft, keeping_mine.document, keeping_theirs)
        reason = f"the file changed meanwhile, and there is a conflict: {conflict.description}."
        self._settle(conflict, reason)
        return keeping_mine.document if self.prefer is Side.MINE else keeping_theirs

    def _merge_preferring(
        self, side: Side, changes: Sequence[DraftChange], theirs: AnyDocument, facts: Facts
    ) -> Merge[AnyDocument]:
        conflicts: tuple[str, ...] = ()
        for base, draft in changes:
            merge = (self.trace or self.live.format).merge(base, draft, theirs, facts, side)
            theirs, conflicts = merge.document, conflicts + merge.conflicts
        return Merge(theirs, conflicts)

    def _settle(self, conflict: Conflict, reason: str) -> None:
        """Raises unless the person has chosen a side, knowing all that is at stake."""
        if self.prefer is None:
            raise ConflictError(reason, conflict)
        if self.shown is not None and not conflict.is_within(self.shown):
            raise ConflictError(f"more has changed since you were asked, and {reason}", conflict)
        self.gave_way = self.prefer is Side.THEIRS

    def _refuse_broken_structure(self) -> None:
        """A broken JSON draft conflicts as a whole, so one side would discard all the other."""
        format = self.live.format
        if format.name == "structured" and (errors := format.check(self.draft, Facts()).errors):
            line = self.draft.line_at(errors[0].span.start) + 1
            raise SaveRefusedError(
                f"line {line} has an error ({errors[0].rule}), which keeps your edit from being "
                f"merged with what changed meanwhile. {errors[0].message}",
                errors[0].span.start,
            )

    def _validate(self, merged: AnyDocument, on_disk: AnyDocument, facts: Facts) -> None:
        report = self.live.format.check(merged, facts)
        if report.read_only:
            raise SaveRefusedError("the draft is in another tool's format.")
        if report.errors and not self.force:
            snapshot = DocumentSnapshot(self.live.format, merged, facts)
            raise SaveRefusedError(
                *blame(report.errors, snapshot, self.draft, on_disk), can_force=True
            )

    def _unverified_fault(self, merged: AnyDocument, facts: Facts) -> str:
        """A warning for a fault that is no error only because the file on disk may be a draft."""
        if facts.trusted or self.force:
            return ""
        errors = self.live.format.check(
            merged, replace(facts, trusted=True, is_linked=False)
        ).errors
        return "".join(
            f" Warning: if the file was as its host published it, the host will reject this save "
            f"and drop every edit ({error.rule}). {error.message}"
            for error in errors[:1]
        )

    def _write(self, before: FileState, merged: AnyDocument) -> SaveResult:
        data = _bytes_of(merged)
        atomic_file.clear_leftovers(self.live.path)
        self.record.keep(before.document, merged, self.draft, self.trace)
        unrecorded = f" It could not be added to the history. {self.record.problem}"
        caveat = "" if self.record.is_kept else unrecorded
        caveat += self._unverified_fault(merged, before.sync_status.facts)
        try:
            written = self._put_in_place(before, merged, data)
            disk.sync_directory(self.live.path.parent)
        except (SaveRefusedError, atomic_file.OvertakenError):
            self.record.withdraw()
            raise
        except (OSError, CtxlsError) as error:
            if disk.read(self.live.path)[0] != data:
                self.record.withdraw()
                raise
            written, caveat = merged, f" It may not survive a power cut: {error}."
        after = self.live.inspect_while_locked()
        if after.sync_status.state is State.OVERWRITTEN:
            caveat += " But the host has already published over it; reapply the edit."
        elif before.sync_status.lost_draft:
            caveat += LOST_EDIT
        if written.equals_but_for_line_ends(self.draft):
            return self._result(SaveStatus.SAVED, "Saved.", after, caveat)
        message = "Saved, keeping what changed meanwhile."
        return self._result(SaveStatus.MERGED, message, after, caveat)

    def _result(
        self, status: SaveStatus, message: str, file_state: FileState, caveat: str = ""
    ) -> SaveResult:
        if self.gave_way:
            message = _GAVE_WAY + ("" if status is SaveStatus.UNCHANGED else " The rest is saved.")
        return SaveResult(status, message + caveat, file_state, gave_way=self.gave_way)

    def _put_in_place(self, before: FileState, wanted: AnyDocument, data: bytes) -> AnyDocument:
        """Exchanges until nothing unexpected comes out. On a conflict the other text goes back."""
        assert before.on_disk is not None
        mode = stat.S_IMODE(before.on_disk.status.st_mode)
        expected, expected_data, refusal = before.document, before.data, None
        while (found := atomic_file.replace(self.live.path, data, expected_data, mode)) is not None:
            displaced, written = self.live.parse(decode(found)), wanted
            try:
                wanted = displaced if refusal else self._carry_over(expected, written, displaced)
            except SaveRefusedError as error:
                wanted, refusal = displaced, error
            expected, expected_data, data = written, data, encode(wanted.text)
        self.live.expect(data, wanted)
        if refusal:
            raise refusal
        return wanted

    def _carry_over(
        self, expected: AnyDocument, written: AnyDocument, displaced: AnyDocument
    ) -> AnyDocument:
        """The displaced text was never read from the file, so the host must be told of it."""
        self.record.withdraw()
        self.trace = None
        facts = self.live.host.inspect(
            DiskFile(displaced, self.live.path.stat()), record=True
        ).facts
        self._refuse_staged_proposal(displaced, expected, facts)
        # The other writer may have read an earlier attempt, or may never have seen any.
        carried = self._merge([DraftChange(expected, written)], displaced, facts)
        carried = self._merge(self._changes, carried, facts)
        self._validate(carried, displaced, facts)
        self.record.keep(displaced, carried, self.draft, None)
        return carried


def _bytes_of(document: AnyDocument) -> bytes:
    try:
        data = encode(document.text)
    except UnicodeEncodeError as error:
        line = document.line_at(error.start) + 1
        reason = f"line {line} holds half of a character, which UTF-8 cannot store."
        raise SaveRefusedError(reason) from error
    if len(data) > MAX_FILE_BYTES:
        raise SaveRefusedError(f"the text is over the limit of {MAX_FILE_BYTES >> 20} MiB.")
    return data
