"""A session with a dialect, with what only the gateway asks of it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from ctxls.conversation.state import Conversation
from ctxls.dialects.endpoints.complaints import Complaint
from ctxls.engine.policies.native import refusals
from ctxls.engine.policies.native.policy import NativePolicy
from ctxls.engine.policies.native.setup import Setup
from ctxls.engine.session import Session
from ctxls.hosts.session_files import session_budget, store_calibration
from ctxls.store.conversation_tables import ConversationTables

__all__ = ["ServedSession", "Setup"]


class ServedSession(Session):
    _policy: NativePolicy

    on_written: Callable[[bool], None] = staticmethod(lambda has_edits: None)
    """Called under the lock, while the file is as it was accepted."""

    def advance(
        self, history: Sequence[Any], setup: Setup, on_ready: Callable[[Conversation], None]
    ) -> None:
        with self._guard.writing():
            conversation = self._policy.prepare(history, setup)
            on_ready(conversation)
            self._policy.commit()
            self.on_written(bool(conversation.edits))

    def take_reply(self, request: Conversation, reply: Sequence[Any], tokens: int | None) -> None:
        with self._guard.writing():
            if conversation := self._policy.take_reply(reply, tokens, request.history.digests):
                self.on_written(bool(conversation.edits))

    def preview(self, history: Sequence[Any], setup: Setup) -> Conversation:
        with self._guard.locked():
            return self._policy.preview(history, setup)

    def edited(self) -> Conversation:
        """The conversation as the next request would have it, with a saved edit too."""
        with self._guard.locked():
            return self._policy.edited()

    def note_refusal(self, request: Conversation, complaint: Complaint) -> None:
        with self._guard.writing(), self._policy.ledger.writing() as transaction:
            head = ConversationTables(transaction).head()
            refusal = refusals.locate(complaint, request)
            self._policy.change_head(transaction, replace(head, refusal=refusal))
            if complaint.tokens and complaint.most_tokens:
                calibration = session_budget(transaction).calibration
                store_calibration(
                    transaction, calibration.told(head.request_size, complaint.tokens)
                )
                transaction.state.window = complaint.most_tokens

    def remark(self, text: str) -> None:
        """The status says this until the next request that can be edited."""
        with self._guard.writing(), self._policy.ledger.writing() as transaction:
            transaction.state.remark = text
