"""A disabled session: no live file and no budget. Messages come back as they went in."""

from ctxls.core.document import AnyDocument
from ctxls.core.format import FormatName
from ctxls.dialects.pi_messages import Message
from ctxls.engine import activity
from ctxls.engine.appending_policy import AppendingPolicy
from ctxls.engine.audit_log import from_json, listed, record, to_json
from ctxls.engine.policy import Tools
from ctxls.engine.results import Request
from ctxls.formats.table import FORMATS
from ctxls.hosts.session_files import SessionFiles
from ctxls.store.ledger import Ledger
from ctxls.store.records import RevisionKind
from ctxls.store.transaction import Transaction


class PassThroughPolicy(AppendingPolicy[AnyDocument]):
    is_editable = False
    starts_with_revision = False

    def __init__(self, files: SessionFiles, ledger: Ledger, document: FormatName) -> None:
        self.format = FORMATS[document]
        super().__init__(files, ledger)

    def store(self, new: list[Message]) -> None:
        with self.ledger.writing() as transaction:
            record(transaction, new)

    def cross_boundary(self) -> None:
        return None

    def follow_redactions(self) -> None:
        return None

    def sync(
        self, history: object, model: str | None, instructions: str | None, tools: Tools | None
    ) -> Request:
        return Request(0, 0, listed(history))

    def add_reply(self, reply: object, input_tokens: int | None) -> None:
        return None

    def accepted_messages(self, transaction: Transaction) -> list[Message]:
        return from_json(activity.normal_input(transaction))

    def restart(self, baseline: list[Message] | None) -> None:
        if baseline is None:
            return
        with self.ledger.writing() as transaction:
            number = transaction.state.baseline + 1
            activity.set_baseline(transaction, number, baseline)
            transaction.add_revision(
                number,
                RevisionKind.RESET,
                self.format.parse(""),
                messages=list(map(to_json, baseline)),
                details={"audited": transaction.audit_length()},
            )
