"""What an image's header says, what the image costs, and how to make a refused one acceptable.

Images are untrusted. Only `repaired` decodes one, and it refuses a decompression bomb first.
Pillow is slow to load, so it is imported when an image is met.
"""

import hashlib
import io
from enum import StrEnum
from importlib import import_module
from typing import Any, NamedTuple

from ctxls.core.tokens import CHARACTERS_PER_TOKEN, USUAL_IMAGE_SIZE

SCALED_SIDE = 2000
"""A side that every provider takes, however many images a request holds."""
_MOST_SCALED_BYTES = 3_500_000
_MOST_DECODED_PIXELS = 100_000_000
# Anthropic's figures. It scales a larger image down before the model sees it.
_PIXELS_PER_TOKEN, _LONGEST_SEEN_SIDE, _MOST_TOKENS = 750, 2576, 4784


class _Encoding(NamedTuple):
    start: bytes
    end: bytes
    """A file that was cut short lacks this."""
    reader: str


_ENCODINGS = {
    "image/png": _Encoding(b"\x89PNG", b"IEND", "Png"),
    "image/jpeg": _Encoding(b"\xff\xd8\xff", b"\xff\xd9", "Jpeg"),
    "image/gif": _Encoding(b"GIF8", b";", "Gif"),
    "image/webp": _Encoding(b"RIFF", b"", "WebP"),
}


class Picture(NamedTuple):
    media_type: str
    """The true one, whatever the message says."""
    width: int
    height: int

    @property
    def longest_side(self) -> int:
        return max(self.width, self.height)


class ImageRepair(StrEnum):
    RETYPE = "with its true type"
    SCALE = "scaled down"


def media_type_of(data: bytes) -> str | None:
    return next((name for name, each in _ENCODINGS.items() if data.startswith(each.start)), None)


def inspect(data: bytes) -> Picture | None:
    """None if the bytes are no image that a provider reads."""
    media_type = media_type_of(data)
    if media_type is None or data.rfind(_ENCODINGS[media_type].end) < 0:
        return None
    try:
        return Picture(media_type, *_open(data, media_type).size)
    except Exception:  # Pillow's readers raise many kinds of error for a broken header.
        return None


def _open(data: bytes, media_type: str) -> Any:
    """Unlike `Image.open`, a format's own reader gives the size of even a huge image."""
    name = _ENCODINGS[media_type].reader
    return getattr(import_module(f"PIL.{name}ImagePlugin"), f"{name}ImageFile")(io.BytesIO(data))


def picture_size(picture: Picture | None) -> int:
    """In characters, as `ctxls.core.tokens` counts."""
    if picture is None:
        return USUAL_IMAGE_SIZE
    scale = min(_LONGEST_SEEN_SIDE / picture.longest_side, 1)
    tokens = picture.width * picture.height * scale**2 / _PIXELS_PER_TOKEN
    return max(min(round(tokens), _MOST_TOKENS), 1) * CHARACTERS_PER_TOKEN


def repaired_id(image_id: str, repair: ImageRepair) -> str:
    """It follows from the old ID, so a fix can name the new image without storing anything."""
    return hashlib.sha256(f"{repair.name} {image_id}".encode()).hexdigest()


def repaired(data: bytes, repair: ImageRepair) -> tuple[str, bytes] | None:
    """The media type and bytes of the new image, if one can be made."""
    picture = inspect(data)
    if picture is None:
        return None
    if repair is ImageRepair.RETYPE:
        return picture.media_type, data
    if picture.width * picture.height > _MOST_DECODED_PIXELS:
        return None
    try:
        return _scaled(_open(data, picture.media_type), picture)
    except Exception:  # As above, for broken pixel data.
        return None


def _scaled(image: Any, picture: Picture) -> tuple[str, bytes]:
    from PIL import ImageOps

    if picture.media_type != "image/jpeg":
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    image.thumbnail((SCALED_SIDE, SCALED_SIDE))
    image = ImageOps.exif_transpose(image)
    if picture.media_type != "image/jpeg":
        image.save(lossless := io.BytesIO(), "PNG")
        if lossless.tell() <= _MOST_SCALED_BYTES:
            return "image/png", lossless.getvalue()
    image.convert("RGB").save(lossy := io.BytesIO(), "JPEG", quality=85)
    return "image/jpeg", lossy.getvalue()
