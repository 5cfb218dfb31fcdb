"""What becomes of the edits when an agent that ran behind a gateway has ended."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ctxls.agents.table import agent_for
from ctxls.core.errors import CtxlsError, describe_bug
from ctxls.core.shell import command_line
from ctxls.registry.entry import IndexEntry
from ctxls.store.conversations import conversations_folder
from ctxls.store.redactions import RedactionsFile


class EndedRun(NamedTuple):
    program: str
    command: Sequence[str]
    """What starts it under ctxls again, without the program's own arguments."""
    self_edit: bool
    may_write_back: bool


def settle_edits(run: EndedRun, served: Sequence[IndexEntry]) -> Iterator[str]:
    """Writes them back where it may. Yields what to tell the person, and never fails."""
    for entry in (each for each in served if not each.owner.parent):
        try:
            if agent_for(entry.owner.agent).store and entry.owner.agent_ids:
                yield from _write_back(run, entry)
            elif entry.may_have_edits:
                yield from _left_in_force(run, entry)
        except Exception as error:
            cause = error if isinstance(error, CtxlsError | OSError) else describe_bug(error)
            yield f"Nothing was written back. {cause}"
            yield from _left_in_force(run, entry)
            yield f"To try again: {_write_back_command(entry)}"


def _write_back(run: EndedRun, entry: IndexEntry) -> Iterator[str]:
    if not (entry.may_have_edits or RedactionsFile(conversations_folder()).read()):
        return
    from ctxls.engine.saved import SavedSession
    from ctxls.workspace.saved import writer

    session = SavedSession(entry.stored.directory)
    if not session.has_changes():
        return
    if run.self_edit:
        session.note_self_edit()
    if session.is_self_edited():
        yield from _left_in_force(run, entry)
        command = _write_back_command(entry)
        yield f"The model may have made some. Review them, and then to make them last: {command}"
    elif not run.may_write_back:
        yield from _left_in_force(run, entry)
        yield f"To make them last: {_write_back_command(entry)}"
    else:
        report = writer.write_back(entry.stored.live_file, must_agree=True)
        yield from report.lines
        if report.is_written:
            yield f"To take that back: {_write_back_command(entry)} --undo"


def _left_in_force(run: EndedRun, entry: IndexEntry) -> Iterator[str]:
    yield f"Edits are in force in {entry.stored.live_file}"
    options, names = agent_for(run.program).resume_options, entry.owner.agent_ids
    if options and names:
        yield f"To resume with them: {command_line([*run.command, *options, names[-1]])}"
    else:
        yield f"To go on with them, start it again with: {command_line(run.command)} ..."


def _write_back_command(entry: IndexEntry) -> str:
    return command_line(["ctxls", "write-back", entry.id])
