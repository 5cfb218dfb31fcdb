"""The images of an engine session, and the repaired ones that a fix may name."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial

from ctxls.core.facts import Image
from ctxls.core.pictures import ImageRepair, repaired, repaired_id
from ctxls.store.ledger import Ledger
from ctxls.store.transaction import Transaction

_MOST_INSPECTED = 4096
_MOST_REPAIRED = 128
# An ID is a hash of the image, so what is known of it holds in every session.
_inspected: dict[str, Image] = {}
_repaired: dict[str, Image] = {}


class SessionImages(Mapping[str, Image]):
    """A repaired image is made when it is first looked up, and is not listed until it is stored."""

    def __init__(self, ledger: Ledger, transaction: Transaction) -> None:
        self._stored: dict[str, Image] = {}
        self._made: dict[str, Image | None] = {}
        for image_id, media_type, _, origin in transaction.images():
            load = partial(_load_image, ledger, image_id)
            known = _inspected.get(image_id)
            if known is None or known.media_type != media_type:
                known = Image.inspected(*transaction.image(image_id), origin, bytes)
                _remember(_inspected, image_id, known, _MOST_INSPECTED)
            self._stored[image_id] = replace(known, origin=origin, load=load)

    def __iter__(self) -> Iterator[str]:
        return iter(self._stored)

    def __len__(self) -> int:
        return len(self._stored)

    def __getitem__(self, image_id: str) -> Image:
        if image_id in self._stored:
            return self._stored[image_id]
        if image_id not in self._made:
            self._made[image_id] = self._repair(image_id, *self._repairs[image_id])
        if (image := self._made[image_id]) is None:
            raise KeyError(image_id)
        return image

    def store_repaired(self, transaction: Transaction, used: Iterable[str]) -> None:
        """Once a request has held such an image, its bytes must never change."""
        for image_id in used:
            if image_id not in self._stored and (image := self.get(image_id)):
                transaction.add_image(image_id, image.media_type, image.origin, image.load())

    @cached_property
    def _repairs(self) -> dict[str, tuple[Image, ImageRepair]]:
        return {
            repaired_id(image_id, repair): (image, repair)
            for image_id, image in self._stored.items()
            for repair in ImageRepair
        }

    @staticmethod
    def _repair(image_id: str, original: Image, repair: ImageRepair) -> Image | None:
        image = _repaired.get(image_id)
        if image is None and (made := repaired(original.load(), repair)):
            image = Image.inspected(*made, "", partial(bytes, made[1]))
            _remember(_repaired, image_id, image, _MOST_REPAIRED)
        return image and replace(image, origin=f"{original.origin}, {repair}")


def _remember(cache: dict[str, Image], image_id: str, image: Image, most: int) -> None:
    if len(cache) >= most:
        cache.clear()
    cache[image_id] = image


def _load_image(ledger: Ledger, image_id: str) -> bytes:
    with ledger.reading() as transaction:
        return transaction.image(image_id)[1]
