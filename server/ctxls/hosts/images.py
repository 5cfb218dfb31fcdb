"""The images of an engine session, and the repaired ones that a fix may name."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import TypeVar

from ctxls.core.facts import StoredImage
from ctxls.core.pictures import ImageRepair, inspect, picture_size, repaired, repaired_id
from ctxls.core.tokens import USUAL_IMAGE_SIZE
from ctxls.dialects import pi_messages
from ctxls.store.ledger import Ledger
from ctxls.store.transaction import Transaction

_MOST_INSPECTED = 4096
_MOST_REPAIRED = 128
# An ID is a hash of the image, so what is known of it holds in every session.
_inspected: dict[str, StoredImage] = {}
_repaired: dict[str, StoredImage] = {}
_ids_in_message: dict[str, list[str]] = {}

T = TypeVar("T")


class SessionImages(Mapping[str, StoredImage]):
    """A repaired image is made when it is first looked up, and is not listed until it is stored."""

    def __init__(self, ledger: Ledger, transaction: Transaction) -> None:
        self._stored: dict[str, StoredImage] = {}
        self._made: dict[str, StoredImage | None] = {}
        for image_id, media_type, _, origin in transaction.images():
            load = partial(_load_image, ledger, image_id)
            known = _inspected.get(image_id)
            if known is None or known.media_type != media_type:
                known = StoredImage.inspected(*transaction.image(image_id), origin, bytes)
                _remember(_inspected, image_id, known, _MOST_INSPECTED)
            self._stored[image_id] = replace(known, origin=origin, load=load)

    def __iter__(self) -> Iterator[str]:
        return iter(self._stored)

    def __len__(self) -> int:
        return len(self._stored)

    def __getitem__(self, image_id: str) -> StoredImage:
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
    def _repairs(self) -> dict[str, tuple[StoredImage, ImageRepair]]:
        return {
            repaired_id(image_id, repair): (image, repair)
            for image_id, image in self._stored.items()
            for repair in ImageRepair
        }

    @staticmethod
    def _repair(image_id: str, original: StoredImage, repair: ImageRepair) -> StoredImage | None:
        image = _repaired.get(image_id)
        if image is None and (made := repaired(original.load(), repair)):
            image = StoredImage.inspected(*made, "", partial(bytes, made[1]))
            _remember(_repaired, image_id, image, _MOST_REPAIRED)
        return image and replace(image, origin=f"{original.origin}, {repair}")


def images_by_message(
    published_messages: Iterable[str], images: Mapping[str, StoredImage]
) -> dict[str, list[StoredImage]]:
    """Takes the JSON of a structured publication's messages, which it numbers from `m0`."""
    found = {}
    for number, text in enumerate(published_messages):
        if '"image"' in text:
            key = f"{hash(text)} {len(text)}"
            if (ids := _ids_in_message.get(key)) is None:
                ids = list(
                    map(pi_messages.image_id, pi_messages.blocks_of_type(json.loads(text), "image"))
                )
                _remember(_ids_in_message, key, ids, _MOST_INSPECTED)
            found[f"m{number}"] = [images[each] for each in ids if each in images]
    return found


def excess_size(message: pi_messages.Message) -> int:
    """How much more its images cost than a file, which knows only their number, can tell."""
    pictures = (
        inspect(pi_messages.image_bytes(block))
        for block in pi_messages.blocks_of_type(message, "image")
    )
    return sum(picture_size(picture) - USUAL_IMAGE_SIZE for picture in pictures)


def _remember(cache: dict[str, T], key: str, value: T, most: int) -> None:
    if len(cache) >= most:
        cache.clear()
    cache[key] = value


def _load_image(ledger: Ledger, image_id: str) -> bytes:
    with ledger.reading() as transaction:
        return transaction.image(image_id)[1]
