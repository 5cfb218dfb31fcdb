"""Checks the fields of a native message that we rely on. Any others are left alone."""

import base64
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from ctxls.core.errors import MalformedMessageError
from ctxls.core.inert import excerpt


def _is_base64(data: str) -> str:
    base64.b64decode(data)
    return data


class _Strict(BaseModel):
    model_config = ConfigDict(strict=True, defer_build=True)


class _Text(_Strict):
    type: Literal["text"]
    text: str


class _Image(_Strict):
    type: Literal["image"]
    data: Annotated[str, AfterValidator(_is_base64)]
    media_type: str = Field(alias="mimeType", pattern=r"^[\w.+-]+/[\w.+-]+$")


class _Thinking(_Strict):
    type: Literal["thinking"]
    thinking: str = ""


class _ToolCall(_Strict):
    type: Literal["toolCall"]
    id: str
    name: str
    arguments: dict[str, Any] = Field(default_factory=dict)


_Blocks = list[Annotated[_Text | _Image | _Thinking | _ToolCall, Field(discriminator="type")]]


class _ChatMessage(_Strict):
    role: Literal["user", "assistant", "custom"]
    content: _Blocks | str


class _ToolResult(_Strict):
    role: Literal["toolResult"]
    call: str = Field(alias="toolCallId")
    tool: str = Field(alias="toolName")
    content: _Blocks | str


class _BashExecution(_Strict):
    role: Literal["bashExecution"]
    command: str
    output: str


class _Summary(_Strict):
    role: Literal["branchSummary", "compactionSummary"]
    summary: str


_MESSAGE: TypeAdapter[object] = TypeAdapter(
    Annotated[_ChatMessage | _ToolResult | _BashExecution | _Summary, Field(discriminator="role")]
)


def validate_message(message: object) -> None:
    try:
        _MESSAGE.validate_python(message)
    except ValidationError as error:
        raise MalformedMessageError(f"Not a valid message: {_first_problem(error)}.") from None


def _first_problem(error: ValidationError) -> str:
    problem = error.errors(include_input=False)[0]
    path = ".".join(str(step) for step in problem["loc"] if "[" not in str(step))
    return excerpt(f"{path}: {problem['msg']}" if path else problem["msg"], 240)
