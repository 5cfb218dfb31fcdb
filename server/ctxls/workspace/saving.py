"""The guarded save: merge with the file, validate, and replace it atomically.

A writer that shares no lock may slip in at any point; `_put_in_place` merges its text forward.
"""

import stat
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum

from ctxls.core.document import AnyDocument
from ctxls.core.encoding import decode, encode
from ctxls.core.errors import CtxlsError
from ctxls.core.facts import Facts
from ctxls.core.format import Side
from ctxls.core.limits import MAX_FILE_BYTES
from ctxls.hosts.host import OnDisk, State
from ctxls.store import disk, replacing
from ctxls.workspace.draft_record import DraftRecord
from ctxls.workspace.live_file import LiveFile, Look

_MOST_ATTEMPTS = 20
_MOST_NAMED_CONFLICTS = 3
LOST_EDIT = " An earlier edit was lost, and can be reapplied."


class SaveStatus(StrEnum):
    SAVED = "saved"
    MERGED = "merged"
    UNCHANGED = "unchanged"
    REFUSED = "refused"
    CONFLICT = "conflict"


@dataclass(frozen=True)
class SaveResult:
    status: SaveStatus
    message: str
    look: Look | None = None
    """The file after the save."""

    @property
    def succeeded(self) -> bool:
        return self.status not in (SaveStatus.REFUSED, SaveStatus.CONFLICT)


class _RefusedError(Exception):
    def __init__(self, reason: str, status: SaveStatus = SaveStatus.REFUSED) -> None:
        self.result = SaveResult(status, f"Not saved: {reason} Your draft is kept.")


def save(
    live: LiveFile,
    base: AnyDocument,
    draft: AnyDocument,
    *,
    force: bool = False,
    prefer: Side | None = None,
) -> SaveResult:
    """`force` overrides errors and a staged proposal. `prefer` settles conflicts."""
    try:
        if live.path.is_symlink():
            target = live.path.readlink()
            raise _RefusedError(f"{live.path} is a symbolic link. Open {target} and save there.")
        with live.locked():
            return _Save(live, base, draft, force, prefer, DraftRecord(live.host)).run()
    except _RefusedError as refusal:
        return refusal.result
    except CtxlsError as error:
        return _RefusedError(str(error)).result
    except OSError as error:
        return _RefusedError(_cannot_write(live, error)).result


def _cannot_write(live: LiveFile, error: OSError) -> str:
    return f"cannot write in {live.path.parent}: {disk.explain(error)}."


@dataclass
class _Save:
    live: LiveFile
    base: AnyDocument
    draft: AnyDocument
    force: bool
    prefer: Side | None
    record: DraftRecord

    def run(self) -> SaveResult:
        for _ in range(_MOST_ATTEMPTS):
            with suppress(replacing.OvertakenError):
                return self._attempt()
        raise _RefusedError("another program keeps rewriting the file. Try again.")

    def _attempt(self) -> SaveResult:
        look = self.live.look_while_locked()
        if isinstance(look.problem, disk.MissingFileError):
            raise _RefusedError(f"{look.problem} A file that its host removed is never made again.")
        current = look.document
        if self.draft.equals_but_for_line_ends(self.base):
            caveat = LOST_EDIT if look.standing.lost_draft else ""
            return SaveResult(SaveStatus.UNCHANGED, f"Nothing was changed.{caveat}", look)
        facts = replace(look.standing.facts, is_linked=False)
        merged = self._merge(self.base, self.draft, current, facts)
        if merged.equals(current):
            return SaveResult(SaveStatus.UNCHANGED, "The file already holds this edit.", look)
        if self.live.format.check(current, facts).read_only:
            raise _RefusedError("the file is in another tool's format, which is never rewritten.")
        self._refuse_staged_proposal(current, self.base, facts)
        self._validate(merged, facts)
        return self._write(look, merged)

    def _refuse_staged_proposal(
        self, current: AnyDocument, base: AnyDocument, facts: Facts
    ) -> None:
        if not self.force and self.live.host.holds_staged_proposal(current, base, facts):
            raise _RefusedError(
                "the file holds a change that the model has staged, and a save now would make the "
                "host drop every edit. Wait for its next request, or, if that change is your own, "
                "force the save."
            )

    def _merge(
        self, base: AnyDocument, mine: AnyDocument, theirs: AnyDocument, facts: Facts
    ) -> AnyDocument:
        merge = self.live.format.merge(base, mine, theirs, facts, self.prefer or Side.MINE)
        if merge.conflicts and self.prefer is None:
            conflicts = list(dict.fromkeys(merge.conflicts))
            named = "; ".join(conflicts[:_MOST_NAMED_CONFLICTS])
            more = "; and more" if len(conflicts) > _MOST_NAMED_CONFLICTS else ""
            reason = f"the file changed meanwhile, and there is a conflict: {named}{more}."
            raise _RefusedError(reason, SaveStatus.CONFLICT)
        document: AnyDocument = merge.document
        return document

    def _validate(self, document: AnyDocument, facts: Facts) -> None:
        report = self.live.format.check(document, facts)
        if report.read_only:
            raise _RefusedError("the draft is in another tool's format.")
        if (errors := report.errors) and not self.force:
            line = document.line_at(errors[0].span.start) + 1
            more = f", and {len(errors) - 1} more" if len(errors) > 1 else ""
            raise _RefusedError(
                f"line {line} has an error ({errors[0].rule}{more}). {errors[0].message}"
            )

    def _write(self, before: Look, merged: AnyDocument) -> SaveResult:
        data = _bytes_of(merged)
        replacing.clear_leftovers(self.live.path)
        self.record.keep(before.document, merged)
        caveat = "" if self.record.is_kept else " It could not be added to the history."
        try:
            written = self._put_in_place(before, merged, data)
            disk.sync_directory(self.live.path.parent)
        except (_RefusedError, replacing.OvertakenError):
            self.record.withdraw()
            raise
        except (OSError, CtxlsError) as error:
            if disk.read(self.live.path)[0] != data:
                self.record.withdraw()
                raise
            written, caveat = merged, f" It may not survive a power cut: {error}."
        after = self.live.look_while_locked()
        if after.standing.state is State.OVERWRITTEN:
            caveat += " But the host has already published over it; reapply the edit."
        elif before.standing.lost_draft:
            caveat += LOST_EDIT
        if written.equals_but_for_line_ends(self.draft):
            return SaveResult(SaveStatus.SAVED, f"Saved.{caveat}", after)
        return SaveResult(
            SaveStatus.MERGED, f"Saved, keeping what changed meanwhile.{caveat}", after
        )

    def _put_in_place(self, before: Look, wanted: AnyDocument, data: bytes) -> AnyDocument:
        """Exchanges until nothing unexpected comes out. On a conflict the other text goes back."""
        assert before.on_disk is not None
        mode = stat.S_IMODE(before.on_disk.status.st_mode)
        expected, expected_data, refusal = before.document, before.data, None
        while (found := replacing.replace(self.live.path, data, expected_data, mode)) is not None:
            displaced, written = self.live.parse(decode(found)), wanted
            try:
                wanted = displaced if refusal else self._carry_over(expected, written, displaced)
            except _RefusedError as error:
                wanted, refusal = displaced, error
            expected, expected_data, data = written, data, encode(wanted.text)
        self.live.expect(data, wanted)
        if refusal:
            raise refusal
        return wanted

    def _carry_over(
        self, expected: AnyDocument, written: AnyDocument, displaced: AnyDocument
    ) -> AnyDocument:
        """No look at the file could have shown the displaced text, so the host is told of it."""
        self.record.withdraw()
        facts = self.live.host.look(OnDisk(displaced, self.live.path.stat()), record=True).facts
        self._refuse_staged_proposal(displaced, expected, facts)
        # The other writer may have read an earlier attempt, or may never have seen any.
        carried = self._merge(expected, written, displaced, facts)
        carried = self._merge(self.base, self.draft, carried, facts)
        self._validate(carried, facts)
        self.record.keep(displaced, carried)
        return carried


def _bytes_of(document: AnyDocument) -> bytes:
    try:
        data = encode(document.text)
    except UnicodeEncodeError as error:
        line = document.line_at(error.start) + 1
        raise _RefusedError(
            f"line {line} holds half of a character, which UTF-8 cannot store."
        ) from error
    if len(data) > MAX_FILE_BYTES:
        raise _RefusedError(f"the text is over the limit of {MAX_FILE_BYTES >> 20} MiB.")
    return data
