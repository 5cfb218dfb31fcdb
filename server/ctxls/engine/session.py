"""A conversation with a live file. It never calls a model and never runs a tool."""

import json
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Self

from ctxls.core.messages import Message
from ctxls.engine.errors import InvalidContextError, SessionError
from ctxls.engine.publishing import Publisher
from ctxls.engine.recording import checked
from ctxls.engine.results import Appended, Request, Status
from ctxls.engine.text_context import TextContext
from ctxls.formats.table import FORMATS
from ctxls.hosts.engine import EngineHost
from ctxls.hosts.host import OnDisk
from ctxls.hosts.session_files import SessionFiles, session_budget
from ctxls.store import disk, places
from ctxls.store.ledger import Ledger
from ctxls.store.lock import locked
from ctxls.store.replacing import write_private


class Session:
    def __init__(self, files: SessionFiles) -> None:
        self._files = files
        self._ledger = Ledger(files.ledger)
        self._publisher = Publisher(files, self._ledger, FORMATS["text"])
        self._context = TextContext(self._ledger, self._publisher)

    @classmethod
    def create(
        cls,
        directory: str | PathLike[str],
        *,
        window: int | None = None,
        project: str | None = None,
    ) -> Self:
        files = SessionFiles.of_session(Path(directory))
        disk.make_private_directory(files.folder)
        session = cls(files)
        with locked(files.lock):
            if files.ledger.exists() or session.path.exists():
                raise SessionError(f"{directory} already holds a session.")
            disk.remove(files.unpublished(0))
            with session._ledger.creating() as ledger:
                ledger.set(document="text", window=window, project=project or str(Path.cwd()))
                session._context.start(ledger)
            session._publisher.finish()
        write_private(places.session_note(session.path), json.dumps(str(session.path)).encode())
        return session

    @classmethod
    def open(cls, directory: str | PathLike[str]) -> Self:
        files = SessionFiles.of_session(Path(directory))
        if not files.folder.is_dir():
            raise SessionError(f"{directory} holds no session.")
        session = cls(files)
        with locked(files.lock):
            session._publisher.finish()
        return session

    @property
    def path(self) -> Path:
        """The live file."""
        return self._publisher.path

    def append(self, *messages: Mapping[str, Any]) -> Appended:
        new = checked(messages)
        with locked(self._files.lock):
            problem = self._context.advance(new)
            with self._ledger.reading() as ledger:
                return Appended(next(ledger.revisions()).number, problem)

    def next_request(self) -> Request:
        with locked(self._files.lock):
            if problem := self._context.advance([]):
                raise InvalidContextError(problem)
            with self._ledger.writing() as ledger:
                revision = next(ledger.revisions())
                ledger.set(last_request={"size": revision.size, "audited": ledger.audit_length()})
                budget = session_budget(ledger)
                context = [json.loads(text) for text in ledger.messages(revision)]
        tokens = budget.request_tokens(revision.size)
        if budget.limit is not None and tokens > budget.limit:
            raise SessionError(f"The request has about {tokens:,} tokens; {budget.limit:,} fit.")
        return Request(revision.number, tokens, context)

    def audit(self) -> list[Message]:
        with self._ledger.reading() as ledger:
            return [json.loads(text) for text in ledger.audit()]

    def status(self) -> Status:
        with locked(self._files.lock):
            document = self._publisher.read()
            on_disk = OnDisk(document, self.path.stat())
            standing = EngineHost(self.path, FORMATS["text"]).look(on_disk, record=True)
            with self._ledger.reading() as ledger:
                audited, revision = ledger.audit_length(), next(ledger.revisions())
        budget = standing.facts.budget
        return Status(
            str(self.path),
            "text",
            standing.revision,
            standing.state,
            standing.detail,
            budget.request_tokens(document.size),
            budget.limit,
            audited,
            audited - revision.details["audited"],
        )
