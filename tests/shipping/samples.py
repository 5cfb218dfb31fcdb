"""Stored samples keep each ledger as SQL text, which a reader can check."""

import shutil
import sqlite3
from contextlib import closing

from support.files import read


def restore(sample, folder):
    shutil.copytree(sample, folder)
    for script in folder.rglob("ledger.sql"):
        with closing(sqlite3.connect(script.with_name("ctxls-ledger.sqlite3"))) as connection:
            connection.executescript(read(script))
    return folder
