"""Writes a conversation's edits into the agent's own store, and takes them out again."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import dropwhile
from pathlib import Path

from ctxls.agents.saved import NewMessage, Progress, Transcript, WriteBackRefusedError
from ctxls.agents.table import AGENTS
from ctxls.conversation.contents import Content, contents_of, spoken
from ctxls.core.errors import CtxlsError
from ctxls.core.inert import excerpt
from ctxls.core.parts import Segment, Text
from ctxls.engine.errors import InvalidContextError
from ctxls.registry.index import Index
from ctxls.registry.sessions import add_name
from ctxls.store import atomic_file, disk
from ctxls.store.conversations import conversation_at
from ctxls.workspace.live_file import LiveFile
from ctxls.workspace.saved import new_messages, reports
from ctxls.workspace.saved.follower import Follower, Reading, read, segments_of
from ctxls.workspace.saved.links import TranscriptLink
from ctxls.workspace.saved.reports import WriteBackOutcome, WriteBackReport
from ctxls.workspace.saved.stores import store_of


class NoStoreError(CtxlsError):
    pass


def write_back(
    live_file: Path,
    *,
    dry_run: bool = False,
    must_agree: bool = False,
    progress: Progress | None = None,
) -> WriteBackReport:
    """With `must_agree`, the transcript must hold the history of the latest request."""
    with _following(live_file, dry_run, progress) as follower:
        session, reading = follower.session, follower.latest()
        if must_agree and follower.added_since_request(reading) is None:
            raise WriteBackRefusedError(
                f"The transcript {reading.link.saved.transcript} differs from the conversation "
                "that the agent last sent."
            )
        conversation = follower.take(reading)
        if not conversation.is_edited:
            return reports.report(
                follower, WriteBackOutcome.UNCHANGED, reports.of_nothing(conversation)
            )
        messages = new_messages.edited_messages(conversation, reading.transcript)
        written = _segments(follower, messages)
        changes = reports.of_edits(conversation, written, session.budget())
        if dry_run:
            return reports.report(follower, WriteBackOutcome.PLANNED, changes)
        count = len(spoken(written))
        origin = {
            "agent_id": reading.link.saved.agent_id,
            "mark": reading.transcript.mark,
            "count": count,
            "unedited": new_messages.unedited_count(conversation),
            "fingerprint": new_messages.fingerprint(written, count, conversation.key),
        }
        number = session.intend(conversation, written, origin)
        _write(follower, reading, messages, lambda: session.confirm(number))
        remains = reports.of_remains(follower, conversation)
        return reports.report(follower, WriteBackOutcome.WRITTEN, [*changes, *remains])


def undo(
    live_file: Path, *, dry_run: bool = False, progress: Progress | None = None
) -> WriteBackReport:
    """Takes back the latest write-back. Done again, it takes back the one before."""
    with _following(live_file, dry_run, progress) as follower:
        session, reading = follower.session, follower.latest()
        conversation, last = follower.take(reading), session.last_write_back()
        if last is None or last.origin["agent_id"] not in follower.entry.owner.agent_ids:
            raise WriteBackRefusedError("The saved conversation holds no write-back to undo.")
        count = last.origin["count"]
        now = new_messages.fingerprint(reading.segments, count, conversation.key)
        if now != last.origin["fingerprint"]:
            raise WriteBackRefusedError(
                "The agent has compacted or rewound the conversation since the write-back, so its "
                "turns no longer continue the original. `ctxls bring-back` recovers single turns."
            )
        original = follower.store.read(reading.link.saved, last.origin["mark"], progress)
        messages = new_messages.restored_messages(
            conversation, original, reading.transcript, count, last.origin["unedited"]
        )
        changes = reports.of_undoing(conversation, len(messages) - len(original.messages))
        if dry_run:
            return reports.report(follower, WriteBackOutcome.PLANNED, changes)
        _write(follower, reading, messages, lambda: session.withdraw(last.number))
        return reports.report(follower, WriteBackOutcome.UNDONE, changes)


@contextmanager
def _following(live_file: Path, dry_run: bool, progress: Progress | None) -> Iterator[Follower]:
    with Index() as index:
        stored = conversation_at(live_file)
        entry = index.get(stored.directory.name) if stored and stored.exists() else None
        if not (entry and entry.owner.agent_ids and (store := store_of(entry.owner.agent))):
            titles = ", ".join(agent.title for agent in AGENTS.values() if agent.store)
            raise NoStoreError(
                f"{live_file} is no conversation of an agent whose store ctxls knows: {titles}."
            )
        follower = Follower(index, entry, store, progress)
        with follower.exclusive():
            if not dry_run:
                _refuse_if_busy(follower)
                for link in follower.links:
                    atomic_file.clear_leftovers(link.saved.transcript)
            try:
                yield follower
            except InvalidContextError as error:
                raise WriteBackRefusedError(str(error)) from None


def _refuse_if_busy(follower: Follower) -> None:
    stored = follower.entry.stored
    presence = follower.store.presence(follower.links[-1].saved) if follower.links else None
    if presence and presence.is_busy:
        raise WriteBackRefusedError(presence.advice)
    is_served = not presence and stored.flow.current().is_running
    if is_served and LiveFile(stored.live_file).inspect(record=False).sync_status.busy:
        raise WriteBackRefusedError(
            "The agent is in the middle of a turn. Try again when it has answered, or has ended."
        )


def _write(
    follower: Follower,
    reading: Reading,
    messages: Sequence[NewMessage],
    on_stored: Callable[[], None],
) -> None:
    store, entry = follower.store, follower.entry
    written = _segments(follower, messages)
    meant = _compared(written)

    def verify(result: Transcript) -> None:
        got = _compared(segments_of(result.dialect, [each.wire for each in result.messages]))
        if place := new_messages.first_difference(meant, got):
            text = f" “{excerpt(place.part.text)}”" if isinstance(place.part, Text) else ""
            raise WriteBackRefusedError(
                f"{AGENTS[result.saved.agent].title} would not read the conversation as it was "
                f"meant, from the {place.role}'s {type(place.part).__name__.lower()}{text} on. "
                "Change or delete that turn."
            )

    try:
        tokens = reports.tokens_of(written, follower.session.budget())
        saved = store.write(reading.transcript, messages, tokens, verify)
    except OSError as error:
        raise CtxlsError(
            f"Cannot write to the agent's store: {disk.explain(error)}. "
            "Its conversation is as it was."
        ) from error
    try:
        if saved.agent_id not in entry.owner.agent_ids:
            add_name(follower.index, entry, saved.agent_id)
            follower.entry = follower.index.get(entry.folder) or entry
        result = read(store, TranscriptLink(saved))
        follower.note(reading.link._replace(is_replaced=True))
        follower.note(TranscriptLink(saved))
        verify(result.transcript)
        on_stored()
        follower.take(result)
    except (CtxlsError, OSError) as error:
        cause = f"{disk.explain(error)}." if isinstance(error, OSError) else error
        raise CtxlsError(
            f"It was written back to {saved.transcript}, but that could not be confirmed: {cause} "
            "`ctxls show` tells what the agent has now."
        ) from error


def _segments(follower: Follower, messages: Sequence[NewMessage]) -> list[Segment]:
    return segments_of(follower.entry.dialect, [each.wire for each in messages])


def _compared(segments: Sequence[Segment]) -> list[Content]:
    """A store may keep the fixed instructions apart."""
    return list(dropwhile(lambda each: each.role == "system", contents_of(segments)))
