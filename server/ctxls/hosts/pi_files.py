"""Finds the log of the Pi session that a Clearhead file belongs to."""

import json
import os
from contextlib import suppress
from pathlib import Path

# Pi writes its log at every message, so the right one is about as recent as the live file.
_SLACK_SECONDS = 3600


def find_log(live_file: Path, modified: float) -> Path | None:
    """Pi logs its system prompt, in which Clearhead names the file."""
    agent = Path(os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent").expanduser()
    mention = json.dumps(f"Context document: {live_file}", ensure_ascii=False)[1:-1]
    for log in agent.glob("sessions/*/*.jsonl"):
        with suppress(OSError, ValueError, LookupError, TypeError):
            is_recent = log.is_file() and log.stat().st_mtime > modified - _SLACK_SECONDS
            if is_recent and _system_prompt_holds(log, os.fsencode(mention)):
                return log
    return None


def _system_prompt_holds(log: Path, mention: bytes) -> bool:
    with log.open("rb") as lines:
        rows = (json.loads(line) for line in lines if mention in line)
        return any(row["message"]["role"] == "system" for row in rows)
