"""An agent that owns its history, as seen from outside the process that serves it."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from ctxls.conversation.pieces import PieceKind
from ctxls.conversation.state import Conversation
from ctxls.conversation.write_backs import Fate
from ctxls.core.document import AnyDocument
from ctxls.core.errors import CtxlsError
from ctxls.core.format import PlainMessage
from ctxls.core.hidden_text import HiddenText
from ctxls.core.inert import counted, excerpt
from ctxls.core.plain import plain_segment
from ctxls.dialects.table import DIALECTS
from ctxls.formats.native import NATIVE
from ctxls.formats.native.document import NativeDocument
from ctxls.formats.native.facts import AcceptedState, NativeFacts
from ctxls.formats.native.reader import request_of
from ctxls.formats.native.syntax import marker_line
from ctxls.hosts.conversation_cache import ConversationCache
from ctxls.hosts.engine import EngineHost
from ctxls.hosts.host import Description, DiskFile, State, SyncStatus
from ctxls.hosts.images import SessionImages
from ctxls.hosts.overview import Overview, overview_stamp
from ctxls.hosts.session_files import SessionFiles, session_budget
from ctxls.store.conversation_tables import ConversationTables
from ctxls.store.conversations import Owner, conversation_at, owner_in
from ctxls.store.fit_record import FitRecord
from ctxls.store.flow_file import FlowFile
from ctxls.store.ledger import Ledger, LedgerError
from ctxls.store.records import Revision
from ctxls.store.transaction import Transaction
from ctxls.store.write_backs import write_backs_in

_MOST_TURNS_SEARCHED_FOR_A_PROMPT = 8
_SAVED_DETAILS = {
    State.ACCEPTED: "This is the conversation as the agent has saved it.",
    State.PENDING: "The file is saved. The agent gets the edits once they are written back.",
    State.OVERWRITTEN: (
        "The agent went on from the conversation as it was before the write-back. "
        "The edits are kept, and can be written back again."
    ),
}


class NativeHost(EngineHost):
    def __init__(self, path: Path, cache: ConversationCache | None = None) -> None:
        super().__init__(path, NATIVE)
        self._cache = cache or ConversationCache()
        self._flow = FlowFile(path)
        self._stored = conversation_at(path)
        self.name = "gateway" if self._stored else self.name

    def watched_files(self) -> list[Path]:
        # A gateway's folder goes when it ends, and with it the chance to pause.
        gateway = self._flow.read().gateway
        return [*super().watched_files(), self._flow.path, *([Path(gateway)] if gateway else [])]

    def inspect(self, on_disk: DiskFile | None, *, record: bool) -> SyncStatus:
        status, flow = super().inspect(on_disk, record=record), self._flow.current()
        has_ended = self._stored is not None and not flow.is_running
        status = replace(status, flow=flow, busy=status.busy and not has_ended)
        return self._as_saved(status) if self._stored and not flow.gateway else status

    def _as_saved(self, status: SyncStatus) -> SyncStatus:
        """With no gateway, only a write-back takes an edit to the agent."""
        state = status.facts.state if isinstance(status.facts, NativeFacts) else None
        if state is None or status.state not in (State.ACCEPTED, State.PENDING):
            return status
        with suppress(LedgerError), self.ledger.reading() as transaction:
            if ConversationTables(transaction).head().is_from_transcript:
                found = _saved_state(transaction, state, is_saved=status.state is State.PENDING)
                refusal = None if _is_repair_written(transaction) else status.refusal
                return replace(status, state=found, detail=_SAVED_DETAILS[found], refusal=refusal)
        return status

    def _published(self, transaction: Transaction) -> SyncStatus:
        """The tables are those of the latest revision, whether or not the file has it yet."""
        revision = transaction.latest()
        if revision is None:
            raise LedgerError(f"The ledger {self.ledger.path} is corrupt: it has no revision.")
        document = self._load_accepted(transaction, revision)
        facts = native_facts(self._files, self.ledger, transaction, self._cache, document)
        state = facts.state
        assert state is not None
        hidden = {
            marker_line(piece): text
            for item in state.conversation.view
            for piece, text in item.hidden_secrets.items()
        }
        # Worked out here, so that no keystroke has to.
        assert state.conversation.outbound
        return SyncStatus(
            replace(facts, hidden_text=HiddenText(hidden)),
            revision.number,
            busy=_is_in_mid_turn(state),
            refusal=_refusal(state),
            remarks=tuple(_remarks(transaction, state.conversation)),
        )

    def audit(self) -> Iterator[PlainMessage]:
        with self.ledger.reading() as transaction:
            dialect, texts = DIALECTS[transaction.state.dialect or ""], list(transaction.audit())
        return (plain_segment(s) for text in texts for s in dialect.decode(json.loads(text)))

    def describe(self) -> Description:
        try:
            with self.ledger.reading() as transaction:
                project, model = transaction.state.project, _model(transaction)
                latest, owner = transaction.latest(), owner_in(transaction) or Owner()
                document = self._load_accepted(transaction, latest) if latest else None
        except CtxlsError:
            return Description()
        prompt = _first_prompt(document)
        return Description(project, prompt, bool(owner.parent), owner.agent, model, owner.parent)

    def native_messages(self, revision: Revision) -> list[PlainMessage] | None:
        """An earlier revision's parts may have left the history, so its text must do."""
        sync_status = self.inspect(None, record=False)
        load = sync_status.facts.load_messages
        return load() if load and sync_status.revision == revision.number else None


def native_facts(
    files: SessionFiles,
    ledger: Ledger,
    transaction: Transaction,
    cache: ConversationCache,
    document: AnyDocument,
) -> NativeFacts:
    assert isinstance(document, NativeDocument)
    images = SessionImages(ledger, transaction)
    state = cache.load(transaction, files.redactions.read(), images, document)
    return NativeFacts(
        accepted=state.document,
        images=images,
        images_are_complete=True,
        budget=session_budget(transaction),
        load_messages=partial(request_of, state.conversation),
        state=state,
    )


def overview_of(path: Path, transaction: Transaction, state: AcceptedState) -> Overview:
    """For a live file that is as it was accepted."""
    budget = session_budget(transaction)
    is_from_transcript = ConversationTables(transaction).head().is_from_transcript
    return Overview(
        overview_stamp(path),
        path.stat().st_mtime,
        _first_prompt(state.document),
        _model(transaction),
        budget.request_tokens(sum(state.conversation.outbound.sizes)),
        budget.limit,
        _saved_state(transaction, state) if is_from_transcript else State.ACCEPTED,
        None if is_from_transcript and _is_repair_written(transaction) else _refusal(state),
    )


def _is_repair_written(transaction: Transaction) -> bool:
    is_written = any(each.fate is Fate.WRITTEN for each in write_backs_in(transaction))
    return is_written and not transaction.state.is_transcript_refused


def _saved_state(transaction: Transaction, state: AcceptedState, is_saved: bool = False) -> State:
    if not (is_saved or state.conversation.is_edited):
        return State.ACCEPTED
    is_lost = any(each.fate is Fate.OVERWRITTEN for each in write_backs_in(transaction))
    return State.OVERWRITTEN if is_lost else State.PENDING


def _refusal(state: AcceptedState) -> str | None:
    return state.refusal and excerpt(state.refusal.message, 200)


def _model(transaction: Transaction) -> str | None:
    model = transaction.setting("conversation", {}).get("model")
    return excerpt(model) if isinstance(model, str) else None


def _is_in_mid_turn(state: AcceptedState) -> bool:
    items = state.conversation.history.items
    return bool(items) and not state.refusal and (not state.is_answered or bool(items[-1].call_ids))


def _remarks(transaction: Transaction, conversation: Conversation) -> Iterator[str]:
    if count := conversation.dormant_count:
        yield (
            f"{counted(count, 'edit')} {'lies' if count == 1 else 'lie'} dormant, for messages "
            "that are gone or cannot be told for sure."
        )
    if fitting := FitRecord(*transaction.state.fit_record).remark:
        yield fitting
    if remark := transaction.state.remark:
        yield str(remark)


def _first_prompt(document: AnyDocument | None) -> str:
    """Agents put text of their own before the person's, and wrap it in tags."""
    blocks = document.blocks if isinstance(document, NativeDocument) else ()
    prompts = islice(
        (turn for turn in blocks if turn.role == "user"), _MOST_TURNS_SEARCHED_FOR_A_PROMPT
    )
    texts = [p.text for turn in prompts for p in turn.spelling.pieces if p.kind is PieceKind.TEXT]
    own = (text for text in texts if text and not text.endswith(">"))
    return excerpt(next(own, next(iter(texts), "")), 80)
