"""A conversation with a live file. It never calls a model and never runs a tool."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from os import PathLike
from pathlib import Path
from typing import Any, Self

from ctxls.core.format import FormatName
from ctxls.core.messages import Message
from ctxls.engine import activity, founding, requesting
from ctxls.engine.errors import SessionError
from ctxls.engine.founding import Mode, OnInvalid
from ctxls.engine.guard import Guard
from ctxls.engine.recording import checked, from_json
from ctxls.engine.reporting import status_of
from ctxls.engine.results import Appended, Proposed, Request, Snapshot, Status
from ctxls.hosts.session_files import SessionFiles
from ctxls.store import disk


class Session:
    """Get one from `create` or `open`. Threads and processes may share a session."""

    def __init__(self, directory: str | PathLike[str]) -> None:
        files = SessionFiles.of_session(Path(directory))
        self._guard = Guard(files)
        with self._guard.reading():
            if not files.folder.is_dir():
                raise SessionError(f"{directory} holds no session.")
        with self._guard.locked():
            self._context = founding.recover(files)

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
    ) -> Self:
        """With `exist_ok`, a session that is already there is opened, and keeps its saved mode."""
        mode = Mode(document, enabled, window, headroom, on_invalid, project or str(Path.cwd()))
        first, files = checked(messages), SessionFiles.of_session(Path(directory))
        guard = Guard(files)
        with guard.reading():
            disk.make_private_directory(files.folder)
        with guard.locked():
            is_new = not files.holds_session()
            if is_new:
                founding.found(files, mode, first)
            elif not exist_ok:
                raise SessionError(f"{directory} already holds a session.")
        session = cls(directory)
        if is_new and first:
            session.append()
        return session

    @classmethod
    def open(cls, directory: str | PathLike[str]) -> Self:
        """Resumes a session, and completes a write that was interrupted."""
        return cls(directory)

    @property
    def path(self) -> Path:
        """The live file. A structured session writes it at its first request."""
        return self._context.publisher.path

    @property
    def enabled(self) -> bool:
        return self._context.is_editable

    @property
    def prompt(self) -> str:
        """Add this to the model's instructions. It names the live file and says how to edit it."""
        return self._context.prompt()

    @property
    def tools(self) -> list[dict[str, Any]]:
        """The `name`, `description` and `parameters` of each tool to offer: see `context_edit`."""
        return self._context.tools()

    def append(self, *messages: Mapping[str, Any]) -> Appended:
        """Stores all of the messages or none. Once it returns, they survive a crash."""
        new = checked(messages)
        warning = self._context.warning_about(new)
        with self._guard.writing():
            problem = self._context.append(new)
            with self._context.ledger.reading() as ledger:
                return Appended(requesting.revision_number(ledger), problem, warning)

    def next_request(
        self, *, instructions: str | None = None, tools: Sequence[Mapping[str, Any]] | None = None
    ) -> Request:
        """A boundary: takes a completed edit, and returns the messages to send.

        `instructions` and `tools` are only measured. Without both, their last size stands.
        """
        fixed_size = requesting.fixed_size(instructions, tools)
        with self._guard.writing():
            notice = self._context.cross_boundary()
            return requesting.build_request(self._context, fixed_size, notice)

    def context_edit(self, arguments: object) -> Proposed:
        """Runs the model's call of that tool. The caller appends the call and its result."""
        with self._guard.writing():
            return self._context.propose(arguments)

    def discard_failed_turn(self) -> bool:
        """Takes the last message out of the context, if it is a failed or aborted reply."""
        with self._guard.writing():
            return self._context.discard_failed_turn()

    def set_budget(self, window: int | None, headroom: int | None = None) -> None:
        """For a change of model. Without a window there is no budget."""
        founding.check_budget(window, headroom)
        with self._guard.writing(), self._context.ledger.writing() as ledger:
            ledger.set(window=window, headroom=headroom)

    def reset(self) -> None:
        """Drops every edit, and returns to the unedited conversation."""
        self._restart("A reset", None)

    def compact(self, messages: Iterable[Mapping[str, Any]]) -> None:
        """Starts a fresh baseline from the host's own compaction of the conversation."""
        self._restart("Compaction", messages)

    def switch_branch(self, messages: Iterable[Mapping[str, Any]]) -> None:
        """Starts a fresh baseline from the conversation on another branch."""
        self._restart("Branch navigation", messages)

    def fork(self, directory: str | PathLike[str]) -> Self:
        """Makes a session of the same mode that starts with the unedited conversation."""
        self._context.allow("A fork")
        with self._guard.reading(), self._context.ledger.reading() as ledger:
            mode = {field.name: ledger.setting(field.name) for field in fields(Mode)}
            texts = activity.normal_input(ledger)
        return self.create(directory, messages=from_json(texts), **mode)

    def snapshot(self) -> Snapshot:
        """The accepted context, for a helper that calls a model of its own."""
        with self._guard.reading(), self._context.ledger.reading() as ledger:
            found = Snapshot(requesting.revision_number(ledger), self._context.messages(ledger))
        if not found.messages:
            raise SessionError("No context has been accepted yet. Send a prompt first.")
        return found

    def view(self) -> str:
        """The accepted context for a person to read, safe to print."""
        with self._guard.reading():
            return requesting.model_view(self._context)

    def audit(self) -> list[Message]:
        """Every message as it was appended."""
        with self._guard.reading(), self._context.ledger.reading() as ledger:
            return from_json(ledger.audit())

    def status(self) -> Status:
        with self._guard.locked():
            return status_of(self._context)

    def _restart(self, operation: str, baseline: Iterable[Mapping[str, Any]] | None) -> None:
        self._context.allow(operation)
        new = None if baseline is None else checked(baseline)
        with self._guard.writing():
            self._context.restart(new)
