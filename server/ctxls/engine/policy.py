"""What a session asks of its kind. Every method that writes is called under the session's lock."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, Generic, NamedTuple

from ctxls.core.facts import Facts
from ctxls.core.format import DocumentT, Format
from ctxls.core.redaction import Redactions
from ctxls.core.tokens import Budget
from ctxls.dialects.pi_messages import Message
from ctxls.engine.errors import UnsupportedOperationError
from ctxls.engine.publisher import Publisher
from ctxls.engine.results import Appended, Proposed, Request
from ctxls.engine.verdicts import Candidate, judge
from ctxls.hosts.engine import EngineHost
from ctxls.hosts.session_files import SessionFiles, session_facts
from ctxls.store.ledger import Ledger, LedgerError
from ctxls.store.records import Revision
from ctxls.store.transaction import Transaction

Tools = Sequence[Mapping[str, Any]]


class Forecast(NamedTuple):
    """The next request, if the file stays as it was accepted."""

    budget: Budget
    size: int
    waiting: int = 0
    """How many appended messages are not in the context yet."""
    dormant: int = 0


class Policy(ABC, Generic[DocumentT]):
    format: Format[DocumentT]
    is_editable: ClassVar[bool] = True
    starts_with_revision: ClassVar[bool] = True

    def __init__(self, files: SessionFiles, ledger: Ledger) -> None:
        self.files = files
        self.ledger = ledger
        self.publisher = Publisher(files, ledger, self.format)

    def start(self, transaction: Transaction) -> None:
        """Runs in the transaction that creates the ledger."""

    def prompt(self) -> str:
        return ""

    def tools(self) -> list[dict[str, Any]]:
        return []

    @abstractmethod
    def messages(self, transaction: Transaction) -> list[Message]:
        """The accepted state, as the model gets it."""

    @abstractmethod
    def forecast(self, transaction: Transaction) -> Forecast: ...

    @abstractmethod
    def view(self, transaction: Transaction) -> str: ...

    @abstractmethod
    def follow_redactions(self) -> str | None:
        """Takes what new rules cover out of the live file. Returns what keeps it from that."""

    @abstractmethod
    def reset(self) -> None: ...

    def append(self, new: list[Message]) -> Appended:
        raise self.lacks("append")

    def next_request(self, fixed_size: int | None) -> Request:
        raise self.lacks("next_request")

    def discard_failed_turn(self) -> bool:
        raise self.lacks("discard_failed_turn")

    def replace_conversation(self, operation: str, baseline: list[Message]) -> None:
        raise self.lacks(operation)

    def sync(
        self, history: object, model: str | None, instructions: str | None, tools: Tools | None
    ) -> Request:
        raise self.lacks("sync")

    def add_reply(self, reply: object, input_tokens: int | None) -> None:
        raise self.lacks("add_reply")

    def propose(self, arguments: object) -> Proposed:
        raise UnsupportedOperationError("Only an enabled, structured session has `context_edit`.")

    def check_messages(self, new: list[Message]) -> None:
        """Raises if this kind of session cannot hold them."""

    def allow(self, operation: str) -> None:
        """Refuses an operation that would bring unedited history back, if this kind must."""

    def lacks(self, operation: str) -> UnsupportedOperationError:
        return UnsupportedOperationError(
            f"`{operation}` needs a session with a dialect. This one keeps the conversation "
            "itself: use `append` and `next_request`."
        )

    @property
    def redactions(self) -> Redactions:
        return self.files.redactions.read()

    @cached_property
    def host(self) -> EngineHost:
        """The session as an editor sees it."""
        return EngineHost(self.publisher.path, self.format)

    def latest(self, transaction: Transaction) -> Revision:
        revision = transaction.latest()
        if revision is None:
            raise LedgerError(f"The ledger {self.ledger.path} is corrupt: it has no revision.")
        return revision

    def document(self, transaction: Transaction, revision: Revision) -> DocumentT:
        return self.publisher.load(transaction, revision)

    def facts(self, transaction: Transaction, revision: Revision) -> Facts:
        document = self.document(transaction, revision)
        return session_facts(self.ledger, transaction, revision, document)

    def candidate(self, transaction: Transaction, revision: Revision) -> Candidate[DocumentT]:
        accepted = self.document(transaction, revision)
        return judge(self.publisher, accepted, lambda: self.facts(transaction, revision))


AnyPolicy = Policy[Any]


def revision_number(transaction: Transaction) -> int:
    revision = transaction.latest()
    return revision.number if revision else 0
