"""The settings, and the parameters of our own commands and requests."""

from typing import Annotated, Any, Literal, TypeVar

import msgspec

from ctxls.analysis.actions import Action
from ctxls.core.format import Side

NonNegativeInt = Annotated[int, msgspec.Meta(ge=0)]
PositiveInt = Annotated[int, msgspec.Meta(gt=0)]
_ParametersT = TypeVar("_ParametersT", bound="Parameters")


class Parameters(msgspec.Struct, rename="camel", frozen=True):
    """Not a pydantic model, since loading pydantic would delay the server's start."""

    def as_json(self) -> Any:
        return msgspec.to_builtins(self)


def parse(given: object, kind: type[_ParametersT]) -> _ParametersT:
    """Raises `ValueError`, with a message that names the field."""
    try:
        return msgspec.convert(given, kind, strict=False)
    except msgspec.ValidationError as error:
        raise ValueError(str(error)) from None


class Settings(Parameters, frozen=True):
    window: NonNegativeInt | None = None
    code_lens: bool = True
    editor_commands: bool = False
    moves_cursor: bool = False
    confirms_redaction: bool = False
    task_commands: bool = False
    opens_arguments: bool = False


class Position(Parameters, frozen=True):
    line: NonNegativeInt
    character: NonNegativeInt


class Range(Parameters, frozen=True):
    start: Position
    end: Position


class FileParameters(Parameters, frozen=True):
    uri: str


class Control(FileParameters, frozen=True):
    request: str | None = None


class EraseText(FileParameters, frozen=True):
    text: str


class Folders(Parameters, frozen=True):
    folders: tuple[str, ...] = ()


class OpenSaved(Parameters, frozen=True):
    reference: Annotated[str, msgspec.Meta(min_length=1)]
    work_done_token: int | str | None = None


class WriteBackParameters(FileParameters, frozen=True):
    dry_run: bool = False
    undo: bool = False
    work_done_token: int | str | None = None


class Fit(FileParameters, frozen=True):
    size: str | None = None


class Save(FileParameters, frozen=True):
    force: bool = False
    prefer: Side | None = None
    shown: str | None = None


class StoredChange(Parameters, frozen=True):
    base: str
    draft: str


class Write(Save, frozen=True, kw_only=True):
    text: str
    base: str
    automatic: bool = False
    cursors: tuple[Position, ...] = ()
    earlier: tuple[StoredChange, ...] = ()


class Read(FileParameters, frozen=True):
    base: str | None = None


class ReadText(FileParameters, frozen=True):
    entry: NonNegativeInt
    part: NonNegativeInt
    argument: tuple[str | int, ...] | None = None
    base: str | None = None


class WriteText(Write, frozen=True, kw_only=True):
    entry: NonNegativeInt
    part: NonNegativeInt
    argument: tuple[str | int, ...] | None = None


class Restore(Save, frozen=True, kw_only=True):
    revision: int
    keep_new: bool = False
    base: str | None = None


class Versioned(FileParameters, frozen=True):
    version: int | None = None


class Trim(Versioned, frozen=True):
    tokens: PositiveInt | None = None
    target: str | None = None
    deep: bool = False
    ids: tuple[str, ...] | None = None


class FixAll(Versioned, frozen=True):
    unsafe: bool = False


class BringBack(Versioned, frozen=True, kw_only=True):
    id: str


class EditAction(Versioned, frozen=True, kw_only=True):
    action: Action
    range: Range


class Redact(Versioned, frozen=True):
    range: Range | None = None
    text: str | None = None
    secrets: bool = False
    purge: bool = False


class View(FileParameters, frozen=True):
    view: Literal[
        "accepted",
        "revision",
        "restored",
        "disk",
        "messages",
        "acceptedMessages",
        "audit",
        "changes",
    ]
    revision: int | None = None
    task: NonNegativeInt | None = None
