"""Addresses by which a hover can show an image."""

import base64
import hashlib
import shutil
import tempfile
from pathlib import Path

from ctxls.core.facts import StoredImage
from ctxls.store.atomic_file import write_private

# No SVG, which can carry scripts and links.
_SUFFIXES = {"image/png": "png", "image/jpeg": "jpg", "image/gif": "gif", "image/webp": "webp"}
# VS Code cuts a hover off at about 100,000 characters.
_MOST_INLINE_BYTES = 70_000


class Pictures:
    """Large images are put in a private folder that lasts as long as the server."""

    def __init__(self) -> None:
        self._folder: Path | None = None

    def markdown(self, image: StoredImage) -> str:
        if image.media_type not in _SUFFIXES:
            return ""
        data = image.load()
        if len(data) <= _MOST_INLINE_BYTES:
            address = f"data:{image.media_type};base64,{base64.b64encode(data).decode()}"
        else:
            address = self._file(data, _SUFFIXES[image.media_type]).as_uri()
        return f"![image]({address})"

    def _file(self, data: bytes, suffix: str) -> Path:
        self._folder = self._folder or Path(tempfile.mkdtemp(prefix="ctxls-pictures-"))
        path = self._folder / f"{hashlib.sha256(data).hexdigest()}.{suffix}"
        if not path.exists():
            write_private(path, data)
        return path

    def remove(self) -> None:
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)
