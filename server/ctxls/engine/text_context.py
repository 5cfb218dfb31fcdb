"""Prime Agent's contract: import an edit, then append after it."""

import base64
import json
from dataclasses import asdict

from ctxls.core import messages
from ctxls.core.findings import Verdict
from ctxls.core.messages import Message
from ctxls.core.outline import ImageReference
from ctxls.engine.publishing import Publisher
from ctxls.engine.recording import record, to_json
from ctxls.formats.text import TEXT
from ctxls.formats.text.document import TextDocument
from ctxls.formats.text.reading import read_turns
from ctxls.formats.text.rendering import message_size, with_messages
from ctxls.hosts.session_files import session_budget, session_facts
from ctxls.store import disk
from ctxls.store.ledger import Ledger, LedgerError
from ctxls.store.records import Kind, Revision
from ctxls.store.transaction import Transaction


class TextContext:
    def __init__(self, ledger: Ledger, publisher: Publisher) -> None:
        self._ledger = ledger
        self._publisher = publisher

    def start(self, ledger: Transaction) -> None:
        empty = TextDocument.parse("")
        self._publisher.stage(0, empty)
        ledger.add_revision(0, Kind.CREATED, empty, messages=[], details={"audited": 0})

    def advance(self, new: list[Message]) -> str | None:
        """Imports a completed edit and appends. Returns what to repair if the file is invalid."""
        self._publisher.finish()
        with self._ledger.writing() as ledger:
            live, problem = self._import_edit(ledger)
        with self._ledger.writing() as ledger:
            record(ledger, new)
            if live is not None:
                self._append_waiting(ledger, live)
        self._publisher.finish()
        return problem

    def _accepted(self, ledger: Transaction) -> tuple[Revision, TextDocument]:
        revision = ledger.latest()
        if revision is None:
            raise LedgerError(f"The ledger {self._ledger.path} is corrupt: it has no revision.")
        document = self._publisher.parse(ledger.text(revision.blocks))
        assert isinstance(document, TextDocument)
        return revision, document

    def _import_edit(self, ledger: Transaction) -> tuple[TextDocument | None, str | None]:
        revision, accepted = self._accepted(ledger)
        path = self._publisher.path
        try:
            live = self._publisher.read()
        except disk.UnreadableFileError as error:
            command = f"ctxls show {path} --revision accepted --format source"
            return None, f"{error} `{command}` prints the last good text."
        assert isinstance(live, TextDocument)
        if live.equals(accepted):
            return live, None
        report = TEXT.check(live, session_facts(self._ledger, ledger, accepted))
        if errors := report.errors:
            reason = f"line {live.line_at(errors[0].span.start) + 1}: {errors[0].message}"
            ledger.reject(ledger.store(live), revision.blocks, reason)
            return None, f"{path}, {reason} [{errors[0].rule}]"
        if report.verdict is not Verdict.UNCHANGED:
            flattened = [
                to_json({"role": role, "content": [_block(ledger, piece) for piece in pieces]})
                for role, pieces in read_turns(live.blocks)
            ]
            ledger.add_revision(
                revision.number + 1, Kind.EDIT, live, messages=flattened, details=revision.details
            )
        return live, None

    def _append_waiting(self, ledger: Transaction, live: TextDocument) -> None:
        revision, accepted = self._accepted(ledger)
        waiting = [json.loads(text) for text in ledger.audit(revision.details["audited"])]
        if not waiting:
            return
        shown = list(filter(messages.is_for_model, waiting))
        context = ledger.messages(revision)
        for message in shown:
            context.append(to_json(_unless_orphaned(message, context)))
        _calibrate(ledger, accepted.size, revision.details["audited"], waiting)
        document = with_messages(accepted, shown)
        self._publisher.stage(revision.number + 1, document)
        ledger.add_revision(
            revision.number + 1,
            Kind.APPEND,
            document,
            messages=context,
            replaces=live,
            details={"audited": ledger.audit_length()},
        )


def _block(ledger: Transaction, piece: str | ImageReference) -> Message:
    if isinstance(piece, str):
        return messages.text_block(piece)
    media_type, data = ledger.image(piece.id)
    return {"type": "image", "data": base64.b64encode(data).decode(), "mimeType": media_type}


def _unless_orphaned(message: Message, context: list[str]) -> Message:
    """A result whose call was removed or flattened becomes a plain observation."""
    if message["role"] != "toolResult":
        return message
    call_id = message["toolCallId"]
    spelled = json.dumps(call_id, ensure_ascii=False)
    for earlier in (json.loads(text) for text in reversed(context) if spelled in text):
        if any(call["id"] == call_id for call in messages.blocks_of_type(earlier, "toolCall")):
            return message
    content = messages.blocks_of(message)
    has_content = any(block["type"] != "text" or block["text"].strip() for block in content)
    return {
        "role": "user",
        "content": content if has_content else [messages.text_block("(no output)")],
    }


def _calibrate(ledger: Transaction, size: int, position: int, waiting: list[Message]) -> None:
    budget = session_budget(ledger)
    calibration = budget.calibration
    # An edit may have come between a request and its reply, so that request's size is on record.
    request = ledger.setting("last_request", {})
    for audited, message in enumerate(waiting, position):
        if tokens := messages.reported_tokens(message):
            sent = request["size"] if request.get("audited") == audited else size
            calibration = calibration.observed(sent + budget.fixed_size, tokens)
        size += message_size(message) if messages.is_for_model(message) else 0
    ledger.set(calibration=asdict(calibration))
