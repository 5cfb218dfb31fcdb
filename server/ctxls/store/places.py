"""Where things go in the user's state directory."""

import hashlib
import os
from pathlib import Path

import platformdirs


def state_directory() -> Path:
    chosen = os.environ.get("CTXLS_STATE_DIR")
    return Path(chosen).absolute() if chosen else platformdirs.user_state_path("ctxls", False)


def _key(live_file: Path) -> str:
    return hashlib.sha256(bytes(live_file)).hexdigest()[:16]


def observed_ledgers() -> Path:
    return state_directory() / "observed"


def observed_ledger(live_file: Path) -> Path:
    return observed_ledgers() / f"{_key(live_file)}.sqlite3"


def session_notes() -> Path:
    return state_directory() / "sessions"


def session_note(live_file: Path) -> Path:
    return session_notes() / _key(live_file)


def all_moved_outputs() -> Path:
    return state_directory() / "outputs"


def moved_outputs(live_file: Path) -> Path:
    """A context refers to these files by path, so no clean-up ever enters this folder."""
    return all_moved_outputs() / _key(live_file)


def drafts() -> Path:
    return state_directory() / "drafts"


def draft_prefix(live_file: Path) -> str:
    """How the names of a file's folders in `drafts` begin."""
    return f"{_key(live_file)}-"


def demos() -> Path:
    return state_directory() / "demos"


def gateways() -> Path:
    return state_directory() / "gateways"


def conversations() -> Path:
    """Holds a session for each conversation that went through a gateway."""
    return state_directory() / "conversations"
