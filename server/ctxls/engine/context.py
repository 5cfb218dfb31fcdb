"""What a session asks of its kind of context. Every method is called under the session's lock."""

from abc import ABC, abstractmethod
from typing import Any, Generic

from ctxls.core.format import DocumentT
from ctxls.core.messages import Message
from ctxls.engine.errors import UnsupportedOperationError
from ctxls.engine.judging import Candidate, judge
from ctxls.engine.publishing import Publisher
from ctxls.engine.results import Proposed
from ctxls.store.ledger import Ledger
from ctxls.store.records import Revision
from ctxls.store.transaction import Transaction


class Context(ABC, Generic[DocumentT]):
    is_editable = True

    def __init__(self, ledger: Ledger, publisher: Publisher[DocumentT]) -> None:
        self.ledger = ledger
        self.publisher = publisher

    @abstractmethod
    def prompt(self) -> str: ...

    @abstractmethod
    def size_of(self, message: Message) -> int: ...

    @abstractmethod
    def append(self, new: list[Message]) -> str | None:
        """Returns what to repair if the file is invalid."""

    @abstractmethod
    def cross_boundary(self) -> str | None:
        """Makes the latest revision the next request. Returns the notice of a fallback."""

    @abstractmethod
    def messages(self, ledger: Transaction) -> list[Message]:
        """The accepted state, as the model gets it."""

    @abstractmethod
    def discard_failed_turn(self) -> bool: ...

    @abstractmethod
    def restart(self, baseline: list[Message] | None) -> None:
        """Drops every edit. A `baseline` takes the place of the whole conversation."""

    def allow(self, operation: str) -> None:
        """Refuses an operation that would bring unedited history back, if this kind must."""

    def warning_about(self, new: list[Message]) -> str | None:
        """Names what these messages hold that an edit would lose."""
        return None

    def start(self, ledger: Transaction) -> None:
        """Runs in the transaction that creates the ledger."""

    def tools(self) -> list[dict[str, Any]]:
        return []

    def propose(self, arguments: object) -> Proposed:
        raise UnsupportedOperationError("Only an enabled, structured session has `context_edit`.")

    def document(self, ledger: Transaction, revision: Revision) -> DocumentT:
        return self.publisher.load(ledger, revision)

    def candidate(self, ledger: Transaction, revision: Revision) -> Candidate[DocumentT]:
        return judge(self.publisher, self.ledger, ledger, revision, self.document(ledger, revision))


AnyContext = Context[Any]
