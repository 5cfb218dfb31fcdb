"""What is known of a file beyond its text. Any fact may be unknown."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ctxls.core.document import AnyDocument
from ctxls.core.hidden_text import HiddenText
from ctxls.core.moved_files import MovedFile
from ctxls.core.pictures import Picture, inspect, picture_size
from ctxls.core.succession import Succession
from ctxls.core.tokens import Budget

if TYPE_CHECKING:
    from ctxls.core.format import PlainMessage


@dataclass(frozen=True, slots=True)
class StoredImage:
    media_type: str
    byte_count: int
    origin: str
    """Where it came from, such as `message 4 (result of screenshot)`."""
    load: Callable[[], bytes] = field(compare=False, repr=False)
    picture: Picture | None = None
    is_readable: bool = True
    """Its bytes are an image of the stated type."""

    @classmethod
    def inspected(
        cls, media_type: str, data: bytes, origin: str, load: Callable[[], bytes]
    ) -> "StoredImage":
        picture = inspect(data)
        is_readable = picture is not None and picture.media_type == media_type
        return cls(media_type, len(data), origin, load, picture, is_readable)

    @property
    def size(self) -> int:
        return picture_size(self.picture)

    @property
    def base64_length(self) -> int:
        return self.byte_count * 4 // 3


@dataclass(frozen=True, slots=True)
class Facts:
    accepted: AnyDocument | None = None
    """The latest accepted revision. For a structured document, the current publication."""
    trusted: bool = True
    """False if `accepted` was merely found on disk, and so may be somebody's draft."""
    unit_counts: Mapping[int, int] = field(default_factory=dict)
    """How many units each recorded `revision` of the current generation published."""
    base: AnyDocument | None = None
    """What the checked text descends from. Whatever came after it was never seen, not deleted."""
    images: Mapping[str, StoredImage] = field(default_factory=dict)
    images_are_complete: bool = False
    """An ID that is not in `images` is certainly not the session's."""
    logged: Container[str] = frozenset()
    """The marker-like lines, stripped, in logged messages; and "" if a message had no text."""
    budget: Budget = field(default_factory=Budget)
    gaps: tuple[str, ...] = ()
    """One sentence for each store that could not be read."""
    is_linked: bool = False
    """The file is a symbolic link or has a hard link, and its host refuses such a file."""
    thinking_sizes: Mapping[str, int] = field(default_factory=dict)
    """The thinking that a structured `accepted` stands for but does not hold, by message ID."""
    sends_stale_thinking: bool = False
    """The host sends thinking after an edit, and its model may be one that binds it."""
    message_images: Mapping[str, Sequence[StoredImage]] = field(default_factory=dict)
    """The same for its images."""
    load_messages: "Callable[[], list[PlainMessage]] | None" = field(default=None, compare=False)
    """The host's own messages behind `accepted`. Not for a keystroke."""
    unshown_calls: int = 0
    """How many tool calls the host holds in a form that any edit of the file drops."""
    hidden_text: HiddenText = field(default_factory=HiddenText, compare=False)
    moved_file: Callable[[str], MovedFile | None] = field(default=lambda name: None, compare=False)
    """Looks up a `Pointer.name`. None if there is no such file."""
    logged_thinking: Callable[[], Mapping[str, Iterable[str]]] = field(default=dict, compare=False)
    """The audit log's thinking, trimmed and with LF, by its first line. Not for a keystroke."""
    succession: Callable[[AnyDocument, AnyDocument], Succession | None] = field(
        default=lambda old, new: None, compare=False
    )
    """What the ledger knows of two versions in a merge. None leaves it to their texts."""
