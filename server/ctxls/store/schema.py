"""The ledger's tables. Any change needs a new version and a migration from every earlier one."""

APPLICATION_ID = int.from_bytes(b"ctxl")
VERSION = 1

# `blocks`, `messages`, `replaces` and `base` are manifests: see `ctxls.store.blobs`.
SCRIPT = f"""
PRAGMA auto_vacuum = FULL;
BEGIN IMMEDIATE;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {VERSION};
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
COMMIT;
"""
