"""The settings of an engine session, typed. Each is stored under its attribute's name."""

from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

from ctxls.core.format import FormatName

if TYPE_CHECKING:
    from ctxls.store.transaction import Transaction

T = TypeVar("T")
SessionKind = Literal["text", "structured", "native", "pass-through"]


class _Setting(Generic[T]):
    def __init__(self, default: T) -> None:
        self._default = default

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, state: "SessionState", owner: type) -> T:
        value: T = state.transaction.setting(self._name, self._default)
        return value

    def __set__(self, state: "SessionState", value: T) -> None:
        state.transaction.set(**{self._name: value})


def kind_for(
    document: FormatName | None, dialect: str | None, *, is_enabled: bool
) -> SessionKind | None:
    if not is_enabled:
        return "pass-through"
    return "native" if dialect else document


class SessionState:
    def __init__(self, transaction: "Transaction") -> None:
        self.transaction = transaction

    @property
    def kind(self) -> SessionKind | None:
        """A ledger of release 0.1 or 0.2 does not name it, but holds what it followed from."""
        stored: SessionKind | None = self.transaction.setting("kind")
        return stored or kind_for(self.document, self.dialect, is_enabled=self.enabled)

    # What the session was created with.
    document = _Setting[FormatName | None](None)
    dialect = _Setting[str | None](None)
    enabled = _Setting(True)
    self_edit = _Setting(False)
    on_invalid = _Setting[str | None](None)
    project = _Setting[str | None](None)

    window = _Setting[int | None](None)
    headroom = _Setting[int | None](None)
    fixed_size = _Setting(0)
    """The size of the instructions and tools."""
    is_all_counted = _Setting(False)
    limit = _Setting[list[Any] | None](None)
    """A `Limit`, which stands in for `window` and `headroom`."""
    last_request = _Setting[dict[str, Any] | None](None)
    reason = _Setting[str | None](None)
    """Why a boundary last refused the file."""
    redaction_count = _Setting(0)
    """How many redaction rules the latest revision follows. Rules are only ever added."""

    # Where messages are appended.
    baseline = _Setting(0)
    """The revision of the latest compaction or change of branch."""
    discarded = _Setting[list[int]]([])
    """The audit log's positions of the failed replies that were taken out."""

    # In a text session of release 0.1 or 0.2: OpenAI's `tool_calls`, which the file cannot show.
    unshown_calls = _Setting(0)

    # In a structured session.
    retracted = _Setting[int | None](None)
    """A discarded reply that is still in the publication."""
    staged_digest = _Setting[str | None](None)
    proposed_at = _Setting[int | None](None)
    """The audit log's length at the last `context_edit`."""

    # In a session with a dialect. `ConversationTables` has the rest.
    window_source = _Setting[list[Any] | None](None)
    """The model and the limit that were last given. A refusal may have corrected `limit` since."""
    owner = _Setting[dict[str, Any] | None](None)
    """Whose conversation it is, if the registry keeps it: see `store.conversations.Owner`."""
    fork_point = _Setting[int | None](None)
    """The newest item that a fork shares with its source, until the fork's first turn."""
    fit = _Setting[str | None](None)
    """The size that the person chose for this conversation's fittings, or `OFF`."""
    fit_record = _Setting[list[Any]]([])
    """A `FitRecord`."""
    transcripts = _Setting[list[dict[str, Any]]]([])
    """Where the agent has saved it: see `workspace.saved.links`."""
    is_transcript_refused = _Setting(False)
    """The latest transcript ends with a refusal."""
    write_backs = _Setting[list[dict[str, Any]]]([])
    written_edits = _Setting[dict[str, dict[str, str]]]({})
    """By a write-back's number, and then by item."""
    is_self_edited = _Setting(False)
    """The model may have made edits, and no person has asked for a write-back since."""
    remark = _Setting[str | None](None)
    """Why the latest request could not be edited."""
