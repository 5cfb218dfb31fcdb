"""The settings, and the parameters of our own commands and requests."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, InstanceOf, NonNegativeInt, PositiveInt
from pydantic.alias_generators import to_camel

from ctxls.analysis.actions import Action
from ctxls.core.format import Side


class Parameters(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, defer_build=True, frozen=True)


class Settings(Parameters):
    window: NonNegativeInt | None = None
    code_lens: bool = True
    editor_commands: bool = False
    moves_cursor: bool = False
    confirms_redaction: bool = False


class FileParameters(Parameters):
    uri: str


class Save(FileParameters):
    force: bool = False
    prefer: Side | None = None
    shown: str | None = None


class StoredChange(Parameters):
    base: str
    draft: str


class Write(Save):
    text: InstanceOf[str]
    """Not `str`, for which pydantic refuses a lone surrogate without saying where it is."""
    base: str
    automatic: bool = False
    earlier: tuple[StoredChange, ...] = ()


class Read(FileParameters):
    base: str | None = None


class ReadText(FileParameters):
    entry: NonNegativeInt
    part: NonNegativeInt
    base: str | None = None


class WriteText(Write):
    entry: NonNegativeInt
    part: NonNegativeInt


class Restore(Save):
    revision: int
    keep_new: bool = False
    base: str | None = None


class Versioned(FileParameters):
    version: int | None = None


class Trim(Versioned):
    tokens: PositiveInt | None = None
    target: str | None = None
    deep: bool = False
    ids: tuple[str, ...] | None = None


class FixAll(Versioned):
    unsafe: bool = False


class BringBack(Versioned):
    id: str


class Position(Parameters):
    line: NonNegativeInt
    character: NonNegativeInt


class Range(Parameters):
    start: Position
    end: Position


class EditAction(Versioned):
    action: Action
    range: Range


class Redact(Versioned):
    range: Range | None = None
    text: str | None = None
    secrets: bool = False
    purge: bool = False


class View(FileParameters):
    view: Literal[
        "accepted", "revision", "restored", "disk", "messages", "acceptedMessages", "audit"
    ]
    revision: int | None = None
