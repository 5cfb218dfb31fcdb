"""Prime Agent's contract: import an edit, then append after it."""

import base64

from ctxls.core import messages
from ctxls.core.findings import Verdict
from ctxls.core.inert import counted
from ctxls.core.messages import Message
from ctxls.core.outline import ImageReference
from ctxls.core.spans import Edit
from ctxls.engine import activity, budgeting, exchanges, judging, prompts
from ctxls.engine.context import Context
from ctxls.engine.errors import InvalidContextError, UnsupportedOperationError
from ctxls.engine.recording import from_json, record, to_json
from ctxls.formats.text.document import TextDocument
from ctxls.formats.text.reading import read_turns
from ctxls.formats.text.rendering import message_size, with_messages
from ctxls.store.ledger import LedgerError
from ctxls.store.records import Kind, Revision
from ctxls.store.transaction import Transaction

_REMEDY = "Use `toolCall` blocks, or a session with the `openai-chat` dialect."


class TextContext(Context[TextDocument]):
    def prompt(self) -> str:
        return prompts.text_prompt(self.publisher.path)

    def size_of(self, message: Message) -> int:
        return message_size(message)

    def start(self, ledger: Transaction) -> None:
        empty = TextDocument.parse("")
        self.publisher.publish(
            ledger, 0, Kind.CREATED, empty, messages=[], replaces=None, details={"audited": 0}
        )

    def append(self, new: list[Message]) -> str | None:
        live, problem = self._import_edit()
        with self.ledger.writing() as ledger:
            record(ledger, new)
            if live is not None:
                problem = self._append_waiting(ledger, live)
        self.publisher.finish()
        return problem

    def warning_about(self, new: list[Message]) -> str | None:
        if not any(map(messages.openai_calls, new)):
            return None
        return f"The live file cannot show `tool_calls`, so any edit will drop them. {_REMEDY}"

    def cross_boundary(self) -> str | None:
        if problem := self.append([]):
            raise InvalidContextError(problem)
        with self.ledger.writing() as ledger:
            if not (dropped := ledger.setting("dropped_calls")):
                return None
            ledger.set(dropped_calls=0)
        return f"An edit dropped {counted(dropped, 'call')} given as `tool_calls`. {_REMEDY}"

    def messages(self, ledger: Transaction) -> list[Message]:
        return from_json(ledger.messages(self._latest(ledger)))

    def discard_failed_turn(self) -> bool:
        live, _ = self._import_edit()
        with self.ledger.writing() as ledger:
            revision, failed = self._latest(ledger), activity.failed_reply(ledger)
            if failed is None:
                return False
            if failed.position < activity.audited_by(revision):
                # Once an edit has flattened it, it is the editor's text and no longer ours.
                if live is None or ledger.messages(revision)[-1:] != [failed.text]:
                    return False
                self._drop_last_turn(ledger, revision, live)
            activity.discard(ledger, failed)
        self.publisher.finish()
        return True

    def allow(self, operation: str) -> None:
        raise UnsupportedOperationError(
            f"{operation} is not supported in a text session, since it would bring back what "
            f"edits have deleted. Edit {self.publisher.path} instead."
        )

    def restart(self, baseline: list[Message] | None) -> None:
        self.allow("A fresh baseline")

    def _latest(self, ledger: Transaction) -> Revision:
        revision = ledger.latest()
        if revision is None:
            raise LedgerError(f"The ledger {self.ledger.path} is corrupt: it has no revision.")
        return revision

    def _import_edit(self) -> tuple[TextDocument | None, str | None]:
        """The live file if it is valid, or else what to repair."""
        self.publisher.finish()
        with self.ledger.writing() as ledger:
            revision = self._latest(ledger)
            candidate = self.candidate(ledger, revision)
            judging.record_verdict(ledger, revision, candidate)
            live = candidate.document
            if live is not None and candidate.verdict is Verdict.ACCEPTED:
                ledger.add_revision(
                    revision.number + 1,
                    Kind.EDIT,
                    live,
                    messages=_flattened(ledger, live),
                    details=revision.details,
                )
                if unshown := ledger.setting("unshown_calls"):
                    ledger.set(unshown_calls=0, dropped_calls=unshown)
        if candidate.problem:
            judging.prune_rejected(self.ledger)
            return None, candidate.problem
        return live, None

    def _append_waiting(self, ledger: Transaction, live: TextDocument) -> str | None:
        revision = self._latest(ledger)
        waiting = activity.activity_since(ledger, revision)
        if not waiting:
            return None
        shown = [logged for logged in waiting if messages.is_for_model(logged.message)]
        context = ledger.messages(revision)
        for _, text, message in shown:
            context.append(
                exchanges.as_observation(message) if _is_orphan(message, context) else text
            )
        document = with_messages(self.document(ledger, revision), (each.message for each in shown))
        try:
            self.publisher.publish(
                ledger,
                revision.number + 1,
                Kind.APPEND,
                document,
                messages=context,
                replaces=live,
                details={"audited": ledger.audit_length()},
            )
        except InvalidContextError as too_large:
            return str(too_large)
        if unshown := sum(len(messages.openai_calls(each.message)) for each in shown):
            ledger.set(unshown_calls=ledger.setting("unshown_calls", 0) + unshown)
        budgeting.calibrate(ledger, revision.size, waiting, message_size)
        return None

    def _drop_last_turn(self, ledger: Transaction, revision: Revision, live: TextDocument) -> None:
        accepted = self.document(ledger, revision)
        document = accepted.edited(Edit(accepted.starts[-2], accepted.length, ""))
        self.publisher.publish(
            ledger,
            revision.number + 1,
            Kind.EDIT,
            document,
            messages=ledger.messages(revision)[:-1],
            replaces=live,
            details=revision.details,
        )


def _is_orphan(message: Message, context: list[str]) -> bool:
    is_result = message["role"] == "toolResult"
    return is_result and exchanges.find_open_call(message, enumerate(reversed(context))) is None


def _flattened(ledger: Transaction, document: TextDocument) -> list[str]:
    return [
        to_json({"role": role, "content": [_block(ledger, piece) for piece in pieces]})
        for role, pieces in read_turns(document.blocks)
    ]


def _block(ledger: Transaction, piece: str | ImageReference) -> Message:
    if isinstance(piece, str):
        return messages.text_block(piece)
    media_type, data = ledger.image(piece.id)
    return {"type": "image", "data": base64.b64encode(data).decode(), "mimeType": media_type}
