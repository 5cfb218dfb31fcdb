"""The reads and writes of a ledger, inside one transaction."""

import json
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ctxls.core.document import AnyDocument
from ctxls.store.blobs import BlobCache, Manifest, load_text, store_text
from ctxls.store.records import Draft, Outcome, Revision, RevisionKind
from ctxls.store.session_state import SessionState
from ctxls.store.validation import checked, checked_setting


class _RevisionRow(NamedTuple):
    number: int
    time: float
    kind: RevisionKind
    accepted: int
    size: int
    blocks: Manifest
    messages: Manifest | None
    replaces: Manifest | None
    details: str


class Transaction:
    def __init__(self, connection: sqlite3.Connection, caches: Mapping[str, BlobCache]) -> None:
        self.connection = connection
        self._caches = caches

    @property
    def state(self) -> SessionState:
        return SessionState(self)

    def setting(self, name: str, default: Any = None) -> Any:
        row = self._row("SELECT value FROM settings WHERE name = ?", name)
        return checked_setting(name, json.loads(row[0])) if row else default

    def set(self, **settings: object) -> None:
        rows = [(name, json.dumps(value)) for name, value in settings.items()]
        self.connection.executemany("INSERT OR REPLACE INTO settings VALUES (?, ?)", rows)

    def store(self, document: AnyDocument) -> Manifest:
        return self._caches["blocks"].store(self.connection, document.texts())

    def text(self, manifest: Manifest) -> str:
        return "".join(self._caches["blocks"].load(self.connection, manifest))

    def document(self, manifest: Manifest, like: AnyDocument) -> AnyDocument:
        """Shares its blocks with another version."""
        return like.with_texts(self._caches["blocks"].load(self.connection, manifest, like.texts()))

    def messages(self, revision: Revision) -> list[str]:
        if revision.messages is None:
            return []
        return self._caches["messages"].load(self.connection, revision.messages)

    def revisions(self, *, accepted_only: bool = False) -> Iterator[Revision]:
        """Newest first."""
        query = "SELECT * FROM revisions WHERE accepted >= ? ORDER BY number DESC"
        return map(_revision, self.connection.execute(query, (accepted_only,)))

    def latest(self, *, accepted_only: bool = False) -> Revision | None:
        return next(self.revisions(accepted_only=accepted_only), None)

    def revision(self, number: int) -> Revision | None:
        row = self._row("SELECT * FROM revisions WHERE number = ?", str(number))
        return _revision(row) if row else None

    def first_accepted_after(
        self, number: int, kind: RevisionKind | None = None
    ) -> Revision | None:
        row = self._row(
            "SELECT * FROM revisions WHERE number > ? AND accepted AND kind = coalesce(?, kind) "
            "ORDER BY number",
            number,
            kind,
        )
        return _revision(row) if row else None

    def add_revision(
        self,
        number: int,
        kind: RevisionKind,
        document: AnyDocument,
        *,
        accepted: bool = True,
        messages: Sequence[str] | None = None,
        replaces: AnyDocument | None = None,
        details: Mapping[str, Any] | None = None,
        unwritten_size: int = 0,
    ) -> Revision:
        """`unwritten_size` is what a request holds beyond the text of `document`."""
        revision = Revision(
            number,
            time.time(),
            kind,
            accepted,
            document.size + unwritten_size,
            replaces=None if replaces is None else self.store(replaces),
            blocks=self.store(document),
            messages=(
                None
                if messages is None
                else self._caches["messages"].store(self.connection, messages)
            ),
            details=dict(details or {}),
        )
        row = (*revision[:-1], json.dumps(revision.details))
        self.connection.execute("INSERT INTO revisions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
        return revision

    def mark_accepted(self, number: int, kind: RevisionKind) -> None:
        query = "UPDATE revisions SET accepted = 1, kind = ? WHERE number = ?"
        self.connection.execute(query, (kind, number))

    def drafts(self) -> Iterator[Draft]:
        """Newest first."""
        for row in self.connection.execute("SELECT * FROM drafts ORDER BY id DESC"):
            yield checked(row, Draft, "a row of `drafts`")

    def latest_draft(self) -> Draft | None:
        return next(self.drafts(), None)

    def add_draft(
        self, blocks: Manifest, base: Manifest, outcome: Outcome, reason: str = ""
    ) -> int:
        latest = self.latest()
        row = (time.time(), latest.number if latest else 0, blocks, base, outcome, reason)
        query = "INSERT INTO drafts VALUES (NULL, ?, ?, ?, ?, ?, ?)"
        return self.connection.execute(query, row).lastrowid or 0

    def settle(self, draft: int, outcome: Outcome, reason: str = "") -> None:
        query = "UPDATE drafts SET outcome = ?, reason = ? WHERE id = ?"
        self.connection.execute(query, (outcome, reason, draft))

    def rebase(self, draft: int, base: Manifest) -> None:
        self.connection.execute("UPDATE drafts SET base = ? WHERE id = ?", (base, draft))

    def remove_draft(self, draft: int) -> None:
        self.connection.execute("DELETE FROM drafts WHERE id = ?", (draft,))

    def reject(self, candidate: Manifest, base: Manifest, reason: str) -> None:
        """Records that the host refused this text, whoever wrote it."""
        draft = self.latest_draft()
        if draft is None or draft.blocks != candidate:
            self.add_draft(candidate, base, Outcome.REJECTED, reason)
        elif (draft.outcome, draft.reason) != (Outcome.REJECTED, reason):
            self.settle(draft.id, Outcome.REJECTED, reason)

    def pin(self, name: str, blocks: Manifest) -> None:
        query = "INSERT OR REPLACE INTO pins VALUES (?, ?, ?)"
        self.connection.execute(query, (name, time.time(), blocks))

    def pinned(self, name: str) -> Manifest | None:
        row = self._row("SELECT blocks FROM pins WHERE name = ?", name)
        return Manifest(row[0]) if row else None

    def unpin(self, name: str) -> None:
        self.connection.execute("DELETE FROM pins WHERE name = ?", (name,))

    def audit_length(self) -> int:
        return int(self._row("SELECT coalesce(max(position), 0) FROM audit")[0])

    def audit(self, start: int = 0) -> Iterator[str]:
        """The JSON text of each message after the first `start`."""
        query = "SELECT blob FROM audit WHERE position > ? ORDER BY position"
        for (blob,) in self.connection.execute(query, (start,)):
            yield load_text(self.connection, blob)

    def add_to_audit(self, message: str) -> int:
        """Returns its position, counting from 1."""
        return self.add_blob_to_audit(store_text(self.connection, message))

    def add_blob_to_audit(self, blob: int) -> int:
        return self.connection.execute("INSERT INTO audit VALUES (NULL, ?)", (blob,)).lastrowid or 0

    def add_image(self, image_id: str, media_type: str, origin: str, data: bytes) -> None:
        row = (image_id, media_type, origin, data)
        self.connection.execute("INSERT OR IGNORE INTO images VALUES (?, ?, ?, ?)", row)

    def images(self) -> list[tuple[str, str, int, str]]:
        """The ID, media type, byte count and origin of each."""
        query = "SELECT id, media_type, length(data), origin FROM images ORDER BY rowid"
        return self.connection.execute(query).fetchall()

    def image(self, image_id: str) -> tuple[str, bytes]:
        media_type, data = self._row("SELECT media_type, data FROM images WHERE id = ?", image_id)
        return media_type, data

    def _row(self, query: str, *values: object) -> Any:
        return self.connection.execute(query, values).fetchone()


def _revision(columns: Sequence[object]) -> Revision:
    row = checked(columns, _RevisionRow, "a row of `revisions`")
    details = checked(json.loads(row.details), dict, "a row of `revisions`")
    return Revision._make(row)._replace(accepted=bool(row.accepted), details=details)
