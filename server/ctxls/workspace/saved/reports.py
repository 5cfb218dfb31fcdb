"""What a write-back tells the person: what changes, what remains, and how to resume."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from ctxls.agents import jsonl
from ctxls.agents.saved import SavedConversation, TranscriptError
from ctxls.agents.table import AGENTS
from ctxls.conversation.measures import segment_size
from ctxls.conversation.state import Conversation
from ctxls.conversation.write_backs import edits_in_force
from ctxls.core.inert import counted, excerpt
from ctxls.core.parts import Segment, Thinking
from ctxls.core.redaction import Redactions
from ctxls.core.shell import command_line
from ctxls.core.tokens import Budget
from ctxls.workspace.saved.follower import Follower

_LONGEST_PATH = 400
_CHUNK_BYTES = 4 << 20
_LONGEST_SECRET = 16 << 10


class WriteBackOutcome(StrEnum):
    WRITTEN = "written"
    UNDONE = "undone"
    PLANNED = "planned"
    UNCHANGED = "unchanged"


@dataclass(frozen=True)
class WriteBackReport:
    outcome: WriteBackOutcome
    saved: SavedConversation
    resume: list[str]
    changes: list[str]
    """Sentences."""
    advice: str | None
    """For an agent that has the conversation open."""

    @property
    def is_written(self) -> bool:
        return self.outcome in (WriteBackOutcome.WRITTEN, WriteBackOutcome.UNDONE)

    @property
    def lines(self) -> list[str]:
        title, transcript = AGENTS[self.saved.agent].title, self.saved.transcript
        if self.outcome is WriteBackOutcome.PLANNED:
            return [*self.changes, "This was a dry run, so nothing was written."]
        done = {
            WriteBackOutcome.WRITTEN: [f"Written back to {title}, in {transcript}"],
            WriteBackOutcome.UNDONE: [f"The write-back is undone in {transcript}"],
        }
        project = self.saved.project
        is_elsewhere = project and Path(project) != Path.cwd() and Path(project).is_dir()
        place = f" in {excerpt(project, _LONGEST_PATH)}" if project and is_elsewhere else ""
        resume = f"To resume{place}: {command_line(self.resume)}"
        return [*done.get(self.outcome, []), *self.changes, *filter(None, [self.advice]), resume]

    def as_json(self) -> dict[str, object]:
        return {
            "outcome": self.outcome,
            "agent": self.saved.agent,
            "agent_id": self.saved.agent_id,
            "transcript": str(self.saved.transcript),
            "project": self.saved.project,
            "resume": self.resume,
            "changes": self.changes,
            "advice": self.advice,
        }


def report(follower: Follower, outcome: WriteBackOutcome, changes: list[str]) -> WriteBackReport:
    store, saved = follower.store, follower.links[-1].saved
    presence = store.presence(saved) if outcome is not WriteBackOutcome.UNCHANGED else None
    advice = presence.advice if presence else None
    return WriteBackReport(outcome, saved, store.resume_command(saved), changes, advice)


def tokens_of(segments: Sequence[Segment], budget: Budget) -> int:
    return budget.request_tokens(sum(map(segment_size, segments)))


def of_nothing(conversation: Conversation) -> list[str]:
    return [
        "The saved conversation lacks no edit, so nothing was written.",
        *_dormant(conversation),
    ]


def of_edits(conversation: Conversation, written: Sequence[Segment], budget: Budget) -> list[str]:
    edits, history = edits_in_force(conversation), conversation.history
    deleted_ids = set(history.ids).difference(item.id for item in conversation.view)
    notes, deleted = sum(each.is_note for each in edits.values()), len(deleted_ids)
    counts = {
        "changed": len(edits) - notes - deleted,
        "deleted": deleted,
        "added": notes,
        "redacted": sum(item.is_redacted for item in history.items),
    }
    turns = ", ".join(f"{counted(count, 'turn')} {how}" for how, count in counts.items() if count)
    before, after = tokens_of(history.segments, budget), tokens_of(written, budget)
    sentences = [f"{turns or 'Redacted'}: from about {before:,} to {after:,} tokens."]
    if dropped := _thinking_count(history.segments) - _thinking_count(written):
        sentences.append(f"{counted(dropped, 'block')} of thinking will no longer be sent.")
    return [*sentences, *_dormant(conversation)]


def of_undoing(conversation: Conversation, later: int) -> list[str]:
    kept = f", with {counted(later, 'later message')}" if later > 0 else ""
    redactions = " Redactions stay in force." * bool(conversation.redactions)
    return [f"The conversation returns to what it was before the write-back{kept}.{redactions}"]


def of_remains(follower: Follower, conversation: Conversation) -> Iterator[str]:
    if not conversation.history.redacted:
        return
    files = dict.fromkeys(p for link in follower.links for p in follower.store.files(link.saved))
    yield "What you redacted stays in the agent's old rows, so rotate any credential. It is in:"
    holders = [path for path in files if _holds(path, conversation.redactions)]
    # It is there in a form that a search cannot see, such as a compressed file.
    yield from (f"  {path}" for path in holders or [follower.links[0].saved.transcript])


def _holds(path: Path, rules: Redactions) -> bool:
    with suppress(TranscriptError), jsonl.opened(path) as file:
        rest = b""
        while chunk := file.read(_CHUNK_BYTES):
            if rules.spans((rest + chunk).decode(errors="replace")):
                return True
            rest = chunk[-_LONGEST_SECRET:]
    return False


def _thinking_count(segments: Sequence[Segment]) -> int:
    return sum(isinstance(part, Thinking) for each in segments for part in each.parts)


def _dormant(conversation: Conversation) -> Iterator[str]:
    if count := conversation.dormant_count:
        yield f"Left out: {counted(count, 'edit')} of turns that the transcript no longer has."
