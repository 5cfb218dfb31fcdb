"""Finds an agent among the running processes, for those that keep no record of being open."""

from contextlib import suppress
from pathlib import Path


def started_in(project: str | None, program: str) -> float | None:
    """When the oldest process of this program that works in the project started, if any does."""
    import psutil

    starts = []
    for process in psutil.process_iter() if project else ():
        with suppress(psutil.Error, OSError, ValueError):
            is_program = process.name().lstrip(".").removesuffix(".exe") == program
            if Path(process.cwd()).samefile(project or "") and (
                is_program or _script_of(process.cmdline()) == program
            ):
                starts.append(process.create_time())
    return min(starts, default=None)


def _script_of(command: list[str]) -> str | None:
    """The name of the script that Node runs."""
    names = [Path(word).stem for word in command if not word.startswith("-")]
    return names[1] if names[1:] and names[0] == "node" else None
