"""Gemini CLI keeps a folder for each project. An older release named it by a hash of the path."""

import hashlib
import os
import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from ctxls.agents.settings_files import read_or_empty
from ctxls.store import disk
from ctxls.store.atomic_file import write_private

_MARKER = ".project_root"


def hash_of(project: Path | str) -> str:
    return hashlib.sha256(os.fsencode(project)).hexdigest()


def project_of(folder: Path) -> str | None:
    return read_or_empty(folder / _MARKER).decode(errors="replace").strip() or None


def folders_of(root: Path, project: Path) -> list[Path]:
    """Those that exist. The one that Gemini CLI uses now comes first."""
    named = root.glob(f"{_slug(project)}*")
    wanted = os.path.normcase(project)
    own = [each for each in named if os.path.normcase(project_of(each) or "") == wanted]
    return [*own, *filter(Path.is_dir, [root / hash_of(project)])]


def make_folder(root: Path, project: Path) -> Path:
    """Gemini CLI finds it by its marker, and registers it then."""
    slug = _slug(project)
    names = (f"{slug}-{number}" if number else slug for number in count())
    folder = next(root / name for name in names if not os.path.lexists(root / name))
    disk.make_private_directory(folder)
    write_private(folder / _MARKER, os.fsencode(os.path.normcase(project)))
    return folder


def transcripts_in(folder: Path) -> Iterator[Path]:
    """A sub-agent's lies in a folder that is named after its parent."""
    yield from folder.glob("chats/session-*.json*")
    yield from folder.glob("chats/*/*.jsonl")


def parent_of(transcript: Path) -> str | None:
    return transcript.parent.name if transcript.parent.parent.name == "chats" else None


def _slug(project: Path) -> str:
    return re.sub("[^a-z0-9]+", "-", project.name.lower()).strip("-") or "project"
