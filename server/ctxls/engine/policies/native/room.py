"""Makes room in a request before it is sent: by a fitting, or by asking the model to."""

from ctxls.analysis.fit_plan import Fitting, plan_fitting, size_to_fit, tokens_of
from ctxls.core.errors import CtxlsError
from ctxls.engine.policies.native.boundary import Boundary
from ctxls.engine.policies.native.budget_reminder import is_nearly_full, with_reminder
from ctxls.engine.policies.native.setup import Setup
from ctxls.store import moved_outputs
from ctxls.store.fit_record import OFF, FitRecord
from ctxls.store.records import RevisionKind


class Room:
    """What was done for one request. It never stops that request."""

    def __init__(self, boundary: Boundary, setup: Setup) -> None:
        state = boundary.transaction.state
        self.warning: str | None = None
        self._budget = setup.budget_in(boundary.transaction)
        self._record = FitRecord(*state.fit_record)
        self._fitting: Fitting | None = None
        self._reminder: tuple[int, int] | None = None
        written = state.fit or setup.fit or OFF
        if written == OFF:
            self._record = self._record._replace(size=None, problem="")
        else:
            self._fit(boundary, written)
        if boundary.conversation.self_edit:
            tokens = tokens_of(boundary.conversation, self._budget)
            self._reminder = tokens, self._record.reminded_at
            self._remind(boundary)

    def repeat_in(self, boundary: Boundary) -> None:
        """Applies the fitting and the reminder again, if a save came before they were stored."""
        self._apply_fitting(boundary)
        self._remind(boundary)

    def store(self, boundary: Boundary) -> None:
        if self._fitting:
            moved_outputs.sync_outputs(self._fitting.files)
        state = boundary.transaction.state
        stored = FitRecord(*state.fit_record)
        if (record := self._record._replace(put_back=stored.put_back)) != stored:
            state.fit_record = list(record)

    def _fit(self, boundary: Boundary, written: str) -> None:
        size = size_to_fit(written, self._budget)
        self._record = self._record._replace(size=size)
        if size is None:
            return self._note_problem(
                f"Requests cannot be fitted to {written}, since this model's limit is unknown. "
                "Give a number of tokens, or --window."
            )
        before = tokens_of(boundary.conversation, self._budget)
        folder = moved_outputs.outputs_folder(boundary.path)
        fitting = plan_fitting(boundary.conversation, self._budget, size, folder, boundary.put_back)
        try:
            moved_outputs.create_outputs(fitting.files if fitting else {})
        except CtxlsError as error:
            return self._note_problem(f"A request was sent without a fitting. {error}")
        self._fitting = fitting
        self._apply_fitting(boundary)
        after = tokens_of(boundary.conversation, self._budget) if fitting else before
        if fitting:
            self._record = self._record._replace(
                outcome=f"The latest fitting moved {fitting.moved_things}, from about "
                f"{before:,} tokens to {after:,}."
            )
        self._note_problem(
            f"A request of about {after:,} tokens was sent, since too little can move to files to "
            f"fit it to {size:,}. Delete or shorten some turns."
            if after > size
            else ""
        )
        return None

    def _note_problem(self, problem: str) -> None:
        if problem and not self._record.has_warned:
            self.warning = problem
        has_warned = self._record.has_warned or bool(problem)
        self._record = self._record._replace(problem=problem, has_warned=has_warned)

    def _apply_fitting(self, boundary: Boundary) -> None:
        if fitting := self._fitting:
            fitted = fitting.applied_to(boundary.conversation, boundary.put_back)
            boundary.amend(RevisionKind.FITTING, fitted, f"moved {fitting.moved_things}")

    def _remind(self, boundary: Boundary) -> None:
        if self._reminder is None:
            return
        tokens, reminded_at = self._reminder
        if reminded := with_reminder(boundary.conversation, self._budget, tokens, reminded_at):
            boundary.amend(RevisionKind.REMINDER, reminded, "told the model that it is nearly full")
            self._record = self._record._replace(reminded_at=tokens)
        elif not is_nearly_full(tokens, self._budget):
            self._record = self._record._replace(reminded_at=0)
