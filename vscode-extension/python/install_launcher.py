"""Writes `ctxls.exe` into a folder, as pip would for a console script.

A batch file would not do. cmd.exe reads it in a code page that may lack the letters of a path and
parses its arguments again, and Git Bash does not find it by its bare name.
"""

import io
import os
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

HERE = Path(__file__).absolute().parent


def launcher() -> bytes:
    """distlib's program starts the Python that is named after it, which runs the archive."""
    script = f"import runpy\nrunpy.run_path({str(HERE / 'launch.py')!r})\n"
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr(zipfile.ZipInfo("__main__.py"), script)
    program = (HERE / "packages" / "distlib" / "t64.exe").read_bytes()
    return program + f'#!"{sys.executable}" -I -S\n'.encode() + archive.getvalue()


def install(folder: Path) -> None:
    path, data = folder / "ctxls.exe", launcher()
    if path.exists() and path.read_bytes() == data:
        return
    folder.mkdir(parents=True, exist_ok=True)
    new = folder / f".new-{os.getpid()}"
    new.write_bytes(data)
    # A program that is running can be renamed, but neither replaced nor deleted.
    with suppress(FileNotFoundError):
        path.replace(folder / f".old-{os.getpid()}")
    new.replace(path)
    for old in (*folder.glob(".old-*"), *folder.glob("ctxls.cmd")):
        with suppress(OSError):
            old.unlink()


install(Path(sys.argv[1]))
