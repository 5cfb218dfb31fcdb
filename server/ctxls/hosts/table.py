"""The hosts, and how to tell which one owns a file."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ctxls.formats.table import format_of
from ctxls.hosts.clearhead import ClearheadHost
from ctxls.hosts.engine import EngineHost
from ctxls.hosts.host import PATIENCE_SECONDS, Host
from ctxls.hosts.locations import possible_live_files
from ctxls.hosts.outside import OutsideHost
from ctxls.hosts.prime_agent import PrimeAgentHost
from ctxls.hosts.session_files import LIVE_FILE_NAMES, SessionFiles
from ctxls.store.conversations import conversation_at
from ctxls.store.ledger import Ledger, LedgerError


def host_of(path: Path) -> Host:
    """`path` has been through `canonical`."""
    format = format_of(path.name)
    if EngineHost.owns(path):
        if path.suffix == ".txt" and _is_native(path):
            # A file of another host must not pay for loading the dialects.
            from ctxls.hosts.native import NativeHost

            return NativeHost(path)
        return EngineHost(path, format)
    if PrimeAgentHost.owns(path):
        return PrimeAgentHost(path)
    return ClearheadHost(path) if format.name == "structured" else OutsideHost(path, format)


def _is_native(path: Path) -> bool:
    if conversation_at(path):
        return True
    ledger = Ledger(SessionFiles(path.parent).ledger)
    ledger.patience_seconds = PATIENCE_SECONDS
    with suppress(LedgerError), ledger.reading() as transaction:
        return transaction.state.kind == "native"
    return False


def canonical(path: Path) -> Path:
    """Resolves the folders but not the file, since it matters whether that is a link."""
    absolute = path.absolute()
    folder = Path(os.path.realpath(absolute.parent))
    return folder / _name_on_disk(folder, absolute.name)


def _name_on_disk(folder: Path, name: str) -> str:
    """On macOS and Windows `context.json` opens `CONTEXT.json`, and must find the same host."""
    usual = next((each for each in LIVE_FILE_NAMES.values() if each.lower() == name.lower()), name)
    with suppress(OSError):
        if usual != name and (folder / name).exists():
            listed = {entry.name for entry in folder.iterdir()}
            if usual in listed and name not in listed:
                return usual
    return name


def find_live_files() -> Iterator[Path]:
    found = possible_live_files()
    return (path for path in dict.fromkeys(map(canonical, found)) if os.access(path, os.R_OK))
