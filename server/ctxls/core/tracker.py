"""What a format offers for following its turns or units through the versions of a file."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from ctxls.core.document import AnyDocument, Block
from ctxls.core.spans import Edit
from ctxls.core.succession import Author, Succession

_DocumentT = TypeVar("_DocumentT", bound=AnyDocument)
_ItemT = TypeVar("_ItemT", bound=Block)


class Publication(NamedTuple):
    """What a document says that it descends from. IDs are binding within one generation."""

    generation: str
    revision: int | None


class Tracker(ABC, Generic[_DocumentT, _ItemT]):
    first_block: ClassVar[int] = 0
    """The block index of the first item."""

    @abstractmethod
    def items(self, document: _DocumentT) -> Sequence[_ItemT] | None:
        """None if the document is too broken to tell its items apart."""

    def publication(self, document: _DocumentT) -> Publication | None:
        """As far as even a broken document names one."""
        return None

    @abstractmethod
    def follow(self, old: Sequence[_ItemT], new: Sequence[_ItemT], author: Author) -> Succession:
        """Compares two versions, with nothing else to go by."""

    @abstractmethod
    def words(self, item: _ItemT) -> Hashable:
        """Equal for an item and for what `compose` or `put_back` makes of it."""

    def label(self, item: _ItemT) -> Hashable:
        """What tells an item from its twins, if the format has such a thing."""
        return None

    @abstractmethod
    def is_put_back(self, old: _ItemT, new: _ItemT, document: _DocumentT) -> bool:
        """Whether `put_back` could have made this item of `document` out of a deleted one."""

    @abstractmethod
    def compose(
        self, current: _DocumentT, items: Sequence[tuple[_ItemT | None, _ItemT | None]]
    ) -> _DocumentT:
        """A version that is valid now, with one item for each pair of an old and a current item.

        Where both are given, the current item is made to say what the old one did.
        """

    @abstractmethod
    def put_back(
        self, document: _DocumentT, before: int | None, items: Sequence[_ItemT]
    ) -> list[Edit]:
        """Inserts items of an old version before a block, or at the end."""


AnyTracker = Tracker[Any, Any]
