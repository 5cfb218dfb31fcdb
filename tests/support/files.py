"""Reads, edits and saves live files."""

from ctxls.workspace.guarded_save import save
from ctxls.workspace.live_file import LiveFile


def read(path):
    return path.read_bytes().decode()


def write(path, text):
    """In place, as most editors do."""
    path.write_bytes(text.encode())
    return path


def publish(path, text):
    """By a rename, as hosts do."""
    write(path.with_name(path.name + ".next"), text).replace(path)


def replaced(text, old, new):
    assert old in text
    return text.replace(old, new, 1)


def guarded_save(path, base, draft, **options):
    live = LiveFile(path)
    return save(live, live.parse(base), live.parse(draft), **options)


def guarded_edit(path, old, new, **options):
    base = read(path)
    return guarded_save(path, base, replaced(base, old, new), **options)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}
