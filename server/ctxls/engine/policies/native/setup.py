"""What a request gives the model besides its messages."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ctxls.conversation.measures import digest_of
from ctxls.core.secrets import find_secrets
from ctxls.core.tokens import Budget, Limit
from ctxls.engine import budgets
from ctxls.hosts.session_files import session_budget
from ctxls.store.conversation_tables import Head
from ctxls.store.transaction import Transaction


@dataclass(frozen=True)
class Setup:
    """None leaves the last value standing."""

    model: str | None = None
    instructions: str | None = None
    tools: Sequence[Mapping[str, Any]] | None = None
    is_altered: bool = False
    """The instructions or tools are not the agent's own."""
    is_named: bool = True
    limit: Limit | None = None
    fit: str | None = None
    """A size or `OFF`, for a request that goes to a model. The conversation's own outranks it."""
    self_edit: bool | None = None

    @cached_property
    def texts(self) -> list[str] | None:
        if self.instructions is None and self.tools is None:
            return None
        tools = [dict(tool) for tool in self.tools or ()]
        return [self.instructions or "", json.dumps(tools, sort_keys=True, default=str)]

    @cached_property
    def fixed_size(self) -> int | None:
        """A deferred tool is sent, but the model reads it only once it has searched for it."""
        if self.texts is None:
            return None
        deferred = [dict(tool) for tool in self.tools or () if tool.get("defer_loading")]
        return sum(map(len, self.texts)) - len(json.dumps(deferred, default=str))

    def budget_in(self, transaction: Transaction) -> Budget:
        """The session's budget with this request's setup applied."""
        budget = session_budget(transaction)
        if self.fixed_size is not None:
            budget = replace(budget, fixed_size=self.fixed_size, is_all_counted=True)
        if limit := self._new_limit(transaction):
            budget = replace(budget, window=limit.window, known_limit=limit)
        return budget

    def store(self, transaction: Transaction) -> None:
        state = transaction.state
        if self.fixed_size is not None:
            transaction.set(fixed_size=self.fixed_size, is_all_counted=True)
        if limit := self._new_limit(transaction):
            state.window_source = [self.model, *limit]
            budgets.set_limit(transaction, limit)
        if state.remark:
            state.remark = None

    def _new_limit(self, transaction: Transaction) -> Limit | None:
        """The limit, if it is new. An old one must not undo what a refusal has taught since."""
        is_known = self.limit and transaction.state.window_source == [self.model, *self.limit]
        return None if is_known else self.limit

    def applied_to(self, head: Head) -> Head:
        head = replace(
            head,
            model=self.model or head.model,
            is_setup_altered=self.is_altered,
            is_named=self.is_named,
            self_edit=head.self_edit if self.self_edit is None else self.self_edit,
        )
        if self.texts is None:
            return head
        digest = digest_of(self.texts, bytes.fromhex(head.key)).hex()
        if digest == head.setup:
            return head
        secrets = (f"{each.kind} ({each.masked})" for t in self.texts for each in find_secrets(t))
        return replace(head, setup=digest, fixed_secrets=tuple(dict.fromkeys(secrets)))
