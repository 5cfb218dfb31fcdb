"""A disabled session: no live file and no budget. Messages come back as they went in."""

from ctxls.core.messages import Message
from ctxls.engine import activity
from ctxls.engine.context import Context
from ctxls.engine.recording import from_json, record, to_json
from ctxls.formats.text.document import TextDocument
from ctxls.formats.text.rendering import message_size
from ctxls.store.records import Kind
from ctxls.store.transaction import Transaction


class PassThrough(Context[TextDocument]):
    is_editable = False

    def prompt(self) -> str:
        return ""

    def size_of(self, message: Message) -> int:
        return message_size(message)

    def append(self, new: list[Message]) -> None:
        with self.ledger.writing() as ledger:
            record(ledger, new)

    def cross_boundary(self) -> None:
        return None

    def messages(self, ledger: Transaction) -> list[Message]:
        return from_json(activity.normal_input(ledger))

    def discard_failed_turn(self) -> bool:
        with self.ledger.writing() as ledger:
            if failed := activity.failed_reply(ledger):
                activity.discard(ledger, failed)
        return failed is not None

    def restart(self, baseline: list[Message] | None) -> None:
        if baseline is None:
            return
        with self.ledger.writing() as ledger:
            number = ledger.setting("baseline", 0) + 1
            activity.set_baseline(ledger, number, baseline)
            ledger.add_revision(
                number,
                Kind.RESET,
                TextDocument.parse(""),
                messages=list(map(to_json, baseline)),
                details={"audited": ledger.audit_length()},
            )
