"""Decodes images as a provider must before it accepts them."""

import base64
import io

from PIL import Image

ACCEPTED = ("JPEG", "PNG", "GIF", "WEBP")


def measure(data):
    """The media type and longer side of a base64 image, or None if it is no image."""
    try:
        with Image.open(io.BytesIO(base64.b64decode(data, validate=True)), formats=ACCEPTED) as it:
            it.load()
            return it.get_format_mimetype(), max(it.size)
    except (ValueError, OSError, SyntaxError):
        return None


def is_readable_url(url):
    """An image elsewhere is taken on trust. One in a data URL must be what it claims."""
    if not url.startswith("data:"):
        return True
    stated, _, data = url.removeprefix("data:").partition(";base64,")
    measured = measure(data)
    return measured is not None and measured[0] == stated
