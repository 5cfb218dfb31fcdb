"""The hosts, and how to tell which one owns a file."""

import os
from collections.abc import Iterator
from pathlib import Path

from ctxls.formats.table import format_of
from ctxls.hosts.clearhead import ClearheadHost
from ctxls.hosts.engine import EngineHost
from ctxls.hosts.host import Host
from ctxls.hosts.outside import OutsideHost
from ctxls.hosts.prime_agent import PrimeAgentHost


def host_of(path: Path) -> Host:
    """`path` has been through `canonical`."""
    format = format_of(path.name)
    if EngineHost.owns(path):
        return EngineHost(path, format)
    if PrimeAgentHost.owns(path):
        return PrimeAgentHost(path)
    return ClearheadHost(path) if format.name == "structured" else OutsideHost(path, format)


def canonical(path: Path) -> Path:
    """Resolves the folders but not the file, since it matters whether that is a link."""
    absolute = path.absolute()
    return Path(os.path.realpath(absolute.parent)) / absolute.name


def find_live_files() -> Iterator[Path]:
    found = (*EngineHost.find_all(), *PrimeAgentHost.find_all(), *ClearheadHost.find_all())
    return (path for path in dict.fromkeys(map(canonical, found)) if os.access(path, os.R_OK))
