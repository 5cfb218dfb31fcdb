"""Reading and writing the fields of wire JSON. No error here quotes a value."""

from collections.abc import Collection, Sequence
from typing import Any

from ctxls.core import exact_json
from ctxls.core.errors import MalformedMessageError

Block = dict[str, Any]

_write_arguments = exact_json.writer(ensure_ascii=False)
_write_sorted = exact_json.writer(ensure_ascii=False, sort_keys=True, separators=(",", ":"))


def as_object(value: object, what: str) -> Block:
    if not isinstance(value, dict):
        raise MalformedMessageError(f"{what} is not a JSON object")
    return value


def string_field(block: Block, name: str) -> str:
    """A field that is absent or null reads as empty, so that the message can be mended."""
    value = block.get(name)
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    raise MalformedMessageError(f"`{name}` is not a string")


def without(block: Block, names: Collection[str]) -> Block:
    return {name: value for name, value in block.items() if name not in names}


def with_strings(block: Block, **values: str) -> Block:
    """A copy with these fields, where one that was absent and is still empty stays absent."""
    return block | {name: value for name, value in values.items() if value or block.get(name)}


def sorted_json(value: object) -> str:
    try:
        return _write_sorted(value)
    except (TypeError, ValueError) as error:
        raise MalformedMessageError("a block is not JSON data") from error


def arguments_text(arguments: object) -> str:
    try:
        return "{}" if arguments is None else _write_arguments(arguments)
    except (TypeError, ValueError) as error:
        raise MalformedMessageError("a call's arguments are not JSON data") from error


def readable_text(value: object) -> str:
    """The prose in a block that we cannot edit, for a hover."""
    if isinstance(value, str):
        return value
    if isinstance(value, dict):
        value = [value.get(name) for name in _READABLE_FIELDS]
    return "\n".join(filter(None, map(readable_text, value))) if isinstance(value, list) else ""


_READABLE_FIELDS = (
    *("title", "filename", "name", "text", "refusal", "summary", "content", "input", "arguments"),
    *("action", "query", "command", "commands", "code", "output", "stdout", "stderr"),
)


def split_data_url(url: object) -> tuple[str, str] | None:
    """The media type and the base64 text, if the URL holds its own bytes."""
    if not isinstance(url, str) or not url.startswith("data:"):
        return None
    media_type, separator, data = url[5:].partition(";base64,")
    return (media_type, data) if separator else None


def data_url(media_type: str, data: str) -> str:
    return f"data:{media_type};base64,{data}"


def dump_sdk_objects(messages: Sequence[Any]) -> list[Any]:
    """The official SDKs take their own reply objects back, as a message or inside one."""
    return [_dump_message(message) for message in messages]


def _dump_message(message: Any) -> Any:
    if not isinstance(message, dict):
        return _dump(message)
    for name in ("content", "tool_calls"):
        items = message.get(name)
        if isinstance(items, list):
            for item in items:
                if not isinstance(item, dict):
                    message = message | {name: list(map(_dump, items))}
                    break
    return message


def _dump(value: Any) -> Any:
    if not hasattr(value, "model_dump"):
        return value
    # These are the options with which the SDKs write such an object into a request.
    excluded = getattr(value, "__api_exclude__", None)
    return value.model_dump(mode="json", exclude_unset=True, by_alias=True, exclude=excluded)
