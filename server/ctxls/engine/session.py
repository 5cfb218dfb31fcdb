"""A conversation with a live file. It never calls a model and never runs a tool."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any, Self

from ctxls.core.format import FormatName
from ctxls.dialects.pi_messages import Message
from ctxls.dialects.wire_shape import WIRE_SHAPE
from ctxls.engine import activity, budgets, factory, prompts
from ctxls.engine.audit_log import checked, from_json
from ctxls.engine.errors import SessionError
from ctxls.engine.factory import Mode, OnInvalid
from ctxls.engine.guard import Guard
from ctxls.engine.policy import revision_number
from ctxls.engine.results import Appended, Proposed, Request, Snapshot, Status
from ctxls.engine.session_status import status_of
from ctxls.hosts.session_files import SessionFiles
from ctxls.store import disk


class Session:
    """Get one from `create` or `open`. Threads and processes may share a session.

    With a dialect, the agent owns its history and calls `sync`. Without one, the session keeps
    the conversation, and the agent calls `append` and `next_request`.
    """

    def __init__(self, directory: str | PathLike[str]) -> None:
        files = SessionFiles.of_session(Path(directory))
        self._guard = Guard(files)
        with self._guard.reading():
            if not files.folder.is_dir():
                raise SessionError(f"{directory} holds no session.")
        with self._guard.locked():
            self._mode, self._policy = factory.recover_session(files)

    @classmethod
    def create(
        cls,
        directory: str | PathLike[str],
        *,
        document: FormatName = "text",
        enabled: bool = True,
        window: int | None = None,
        headroom: int | None = None,
        on_invalid: OnInvalid | None = None,
        project: str | None = None,
        messages: Iterable[Mapping[str, Any]] = (),
        exist_ok: bool = False,
        dialect: str | None = None,
        self_edit: bool = False,
    ) -> Self:
        """With `exist_ok`, a session that is already there is opened, and keeps its saved mode."""
        project = project or str(Path.cwd())
        mode = Mode(document, enabled, window, headroom, on_invalid, project, dialect, self_edit)
        mode.check()
        first = list(messages)
        logged = [] if dialect else checked(first)
        files = SessionFiles.of_session(Path(directory))
        guard = Guard(files)
        with guard.reading():
            disk.make_private_directory(files.folder)
        with guard.locked():
            is_new = not files.holds_session()
            if is_new:
                factory.create_session(files, mode, logged)
            elif not exist_ok:
                raise SessionError(f"{directory} already holds a session.")
        session = cls(directory)
        if is_new and logged:
            session.append()
        elif is_new and first:
            session.sync(first)
        return session

    @classmethod
    def open(cls, directory: str | PathLike[str]) -> Self:
        """Resumes a session, and completes a write that was interrupted."""
        return cls(directory)

    @property
    def path(self) -> Path:
        """The live file. A structured session writes it at its first request."""
        return self._policy.publisher.path

    @property
    def enabled(self) -> bool:
        return self._policy.is_editable

    @property
    def dialect(self) -> str | None:
        return self._mode.dialect

    @property
    def prompt(self) -> str:
        """Add this to the model's instructions. It names the live file and says how to edit it."""
        if self._mode.self_edit and self.enabled:
            return prompts.self_edit_prompt(self.path)
        return self._policy.prompt()

    @property
    def tools(self) -> list[dict[str, Any]]:
        """The `name`, `description` and `parameters` of each tool to offer: see `context_edit`."""
        return self._policy.tools()

    def sync(
        self,
        messages: Sequence[Any],
        *,
        model: str | None = None,
        instructions: str | None = None,
        tools: Sequence[Mapping[str, Any]] | None = None,
    ) -> Request:
        """A boundary: takes the agent's whole history, and returns the messages to send.

        The keywords are counted, and signed thinking is bound to them. Their last values stand.
        """
        with self._guard.writing():
            return self._policy.sync(messages, model, instructions, tools)

    def add_reply(self, messages: Sequence[Any], *, input_tokens: int | None = None) -> None:
        """Shows the reply to the last `sync` in the file at once, and learns from its usage."""
        with self._guard.writing():
            self._policy.add_reply(messages, input_tokens)

    def append(self, *messages: Mapping[str, Any]) -> Appended:
        """Stores all of the messages or none. Once it returns, they survive a crash."""
        new = self._checked("append", messages)
        with self._guard.writing():
            return self._policy.append(new)

    def next_request(
        self, *, instructions: str | None = None, tools: Sequence[Mapping[str, Any]] | None = None
    ) -> Request:
        """A boundary: takes a completed edit, and returns the messages to send.

        `instructions` and `tools` are only measured. Without both, their last size stands.
        """
        fixed_size = budgets.fixed_size(instructions, tools)
        with self._guard.writing():
            return self._policy.next_request(fixed_size)

    def context_edit(self, arguments: object) -> Proposed:
        """Runs the model's call of that tool. The caller appends the call and its result."""
        with self._guard.writing():
            return self._policy.propose(arguments)

    def discard_failed_turn(self) -> bool:
        """Takes the last message out of the context, if it is a failed or aborted reply."""
        with self._guard.writing():
            return self._policy.discard_failed_turn()

    def set_budget(self, window: int | None, headroom: int | None = None) -> None:
        """For a change of model. Without a window there is no budget."""
        factory.check_budget(window, headroom)
        with self._guard.writing(), self._policy.ledger.writing() as transaction:
            transaction.state.window, transaction.state.headroom = window, headroom
            transaction.state.limit = None

    def reset(self) -> None:
        """Drops every edit, and returns to the unedited conversation."""
        with self._guard.writing():
            self._policy.reset()

    def compact(self, messages: Iterable[Mapping[str, Any]]) -> None:
        """Starts a fresh baseline from the host's own compaction of the conversation."""
        self._policy.allow("Compaction")
        self._replace_conversation("compact", messages)

    def switch_branch(self, messages: Iterable[Mapping[str, Any]]) -> None:
        """Starts a fresh baseline from the conversation on another branch."""
        self._policy.allow("Branch navigation")
        self._replace_conversation("switch_branch", messages)

    def fork(self, directory: str | PathLike[str]) -> Self:
        """Makes a session of the same mode, with the same redactions.

        With a dialect it has the edits too. Otherwise it starts with the unedited conversation.
        """
        self._policy.allow("A fork")
        files = SessionFiles.of_session(Path(directory))
        with self._guard.locked():
            if files.holds_session():
                raise SessionError(f"{directory} already holds a session.")
            disk.make_private_directory(files.folder)
            if rules := self._policy.redactions:
                files.redactions.add(rules)
            if self.dialect:
                factory.copy_session(self._policy, files)
                return type(self)(directory)
            with self._policy.ledger.reading() as transaction:
                mode, texts = Mode.saved_in(transaction), activity.normal_input(transaction)
        messages = rules.value(from_json(texts), WIRE_SHAPE)
        return self.create(directory, messages=messages, **asdict(mode))

    def snapshot(self) -> Snapshot:
        """The accepted context, for a helper that calls a model of its own."""
        with self._guard.locked(), self._policy.ledger.reading() as transaction:
            found = Snapshot(revision_number(transaction), self._policy.messages(transaction))
        if not found.messages:
            raise SessionError("No context has been accepted yet. Send a prompt first.")
        return found

    def view(self) -> str:
        """The accepted context for a person to read, safe to print."""
        with self._guard.locked(), self._policy.ledger.reading() as transaction:
            return self._policy.view(transaction)

    def audit(self) -> list[Message]:
        """Every message as it first came."""
        with self._guard.reading(), self._policy.ledger.reading() as transaction:
            return from_json(transaction.audit())

    def status(self) -> Status:
        with self._guard.locked():
            return status_of(self._policy)

    def _checked(self, operation: str, messages: Iterable[Mapping[str, Any]]) -> list[Message]:
        if self.dialect and self.enabled:
            raise self._policy.lacks(operation)
        new = checked(messages)
        self._policy.check_messages(new)
        return new

    def _replace_conversation(self, operation: str, messages: Iterable[Mapping[str, Any]]) -> None:
        baseline = self._checked(operation, messages)
        with self._guard.writing():
            self._policy.replace_conversation(operation, baseline)


def follow_redactions(directory: Path) -> str | None:
    """Takes what a session's rules cover out of its live file. Returns what keeps it from that."""
    session = Session.open(directory)
    with session._guard.writing():
        return session._policy.follow_redactions()
