"""The ledger's tables. Any change needs a new version, and every earlier one must still open."""

APPLICATION_ID = int.from_bytes(b"ctxl")
VERSION = 3
"""See `ctxls.store.upgrade` for what each version changed."""

# `blocks`, `messages`, `replaces` and `base` are manifests: see `ctxls.store.blobs`.
_TABLES = """
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE blobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    digest BLOB NOT NULL UNIQUE,
    data BLOB NOT NULL
);
CREATE TABLE revisions (
    number INTEGER PRIMARY KEY,
    time REAL NOT NULL,
    kind TEXT NOT NULL,
    accepted INTEGER NOT NULL,
    size INTEGER NOT NULL,
    blocks BLOB NOT NULL,
    messages BLOB,
    replaces BLOB,
    details TEXT NOT NULL
);
CREATE TABLE drafts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time REAL NOT NULL,
    revision INTEGER NOT NULL,
    blocks BLOB NOT NULL,
    base BLOB NOT NULL,
    outcome TEXT NOT NULL,
    reason TEXT NOT NULL
);
CREATE TABLE pins (name TEXT PRIMARY KEY, time REAL NOT NULL, blocks BLOB NOT NULL);
CREATE TABLE audit (position INTEGER PRIMARY KEY, blob INTEGER NOT NULL);
CREATE TABLE images (
    id TEXT PRIMARY KEY,
    media_type TEXT NOT NULL,
    origin TEXT NOT NULL,
    data BLOB NOT NULL
);
"""

# See `ctxls.store.conversation_tables`.
CONVERSATION_TABLES = """
CREATE TABLE history (
    position INTEGER PRIMARY KEY,
    serial INTEGER NOT NULL,
    blob INTEGER NOT NULL,
    items TEXT NOT NULL,
    digests BLOB NOT NULL
);
CREATE INDEX history_by_serial ON history (serial);
CREATE TABLE links (
    id INTEGER PRIMARY KEY,
    parent INTEGER NOT NULL,
    item INTEGER NOT NULL,
    digest BLOB NOT NULL
);
CREATE TABLE bindings (
    id INTEGER PRIMARY KEY,
    item INTEGER NOT NULL,
    thinking TEXT NOT NULL,
    prefix BLOB NOT NULL,
    setup BLOB NOT NULL
);
CREATE TABLE requests (
    last_item INTEGER PRIMARY KEY,
    prefix BLOB NOT NULL,
    setup BLOB NOT NULL
);
CREATE TABLE parts (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
CREATE TABLE edits (item INTEGER PRIMARY KEY, edit TEXT NOT NULL);
"""

# Every table takes a page, and most ledgers hold little else.
SCRIPT = f"""
PRAGMA page_size = 1024;
PRAGMA auto_vacuum = FULL;
BEGIN IMMEDIATE;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {VERSION};
{_TABLES}
{CONVERSATION_TABLES}
COMMIT;
"""
