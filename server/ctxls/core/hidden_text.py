"""Text that a request holds although the file does not spell it out, such as thinking."""

from collections.abc import Mapping
from functools import cached_property

from ctxls.core.secrets import Secret, find_secrets


class HiddenText:
    def __init__(self, texts: Mapping[str, str] | None = None) -> None:
        self.texts = texts or {}
        """Each key is what stands for the text in the file: the source of a part's span."""

    @cached_property
    def secrets(self) -> dict[str, tuple[Secret, ...]]:
        """Only for the texts that hold any, so a keystroke usually has nothing to visit."""
        return {key: found for key, text in self.texts.items() if (found := find_secrets(text))}
