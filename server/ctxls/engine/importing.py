"""Reads the conversation in a Prime Agent or Pi log, to start a session with."""

from pathlib import Path
from typing import NamedTuple

from ctxls.core.messages import Message
from ctxls.engine.errors import SessionError
from ctxls.hosts.agent_log import AgentLog


class Imported(NamedTuple):
    messages: list[Message]
    skipped_lines: list[int]


def read_log(path: Path) -> Imported:
    log = AgentLog(path)
    contents = log.refresh()
    if not contents.header and not contents.conversation:
        raise SessionError(
            f"{path} is not a Prime Agent or Pi log: it has no `session` or `message` row in "
            "UTF-8. For bare messages, one a line, use `ctxls session append`."
        )
    return Imported(list(log.messages()), contents.broken_lines)
