"""What OpenAI's Responses API refuses."""

from . import images
from .exchange import RefusalError

CALLS = {"function_call": "function call", "custom_tool_call": "custom tool call"}
OUTPUTS = {f"{kind}_output": name for kind, name in CALLS.items()}


def kind_of(item):
    return item.get("type", "message")


def is_from_model(item):
    return item.get("role") == "assistant" or kind_of(item).endswith(
        ("_call", "reasoning", "item_reference")
    )


def check_pairs(items):
    """The model's items come in a run, and the outputs of its calls directly after that run."""
    waiting, is_answering, references = {}, False, 0
    for item in items:
        kind = kind_of(item)
        references += kind == "item_reference"
        if kind in OUTPUTS and item.get("name") and "call_id" not in item:
            continue
        if kind in OUTPUTS and references and item["call_id"] not in waiting:
            references -= 1  # It stood for the call.
        elif kind in OUTPUTS:
            if waiting.pop(item["call_id"], None) != OUTPUTS[kind]:
                text = f"No tool call found for {OUTPUTS[kind]} output with call_id "
                raise RefusalError(
                    "result-without-call", f"{text}{item['call_id']}.", param="input"
                )
        elif is_answering or not is_from_model(item):
            check_answered(waiting)
        is_answering = kind in OUTPUTS
        if kind in CALLS:
            waiting[item["call_id"]] = CALLS[kind]
    check_answered(waiting)


def check_answered(waiting):
    for call_id, name in waiting.items():
        text = f"No tool output found for {name} {call_id}."
        raise RefusalError("unanswered-call", text, param="input")


def check_reasoning(items, reasoning_of):
    """`reasoning_of` maps the ID of an item to that of the reasoning which was sent before it."""
    present = {item.get("id") for item in items}
    for item, following in zip(items, [*items[1:], {}], strict=False):
        item_id = item.get("id")
        if kind_of(item) == "reasoning":
            is_replaced = (
                item_id in reasoning_of.values()
                and following.get("id")
                and reasoning_of.get(following["id"]) != item_id
            )
            if is_replaced or not is_from_model(following):
                raise detached(item, "following item.")
        elif item_id in reasoning_of and reasoning_of[item_id] not in present:
            raise detached(item, f"'reasoning' item: '{reasoning_of[item_id]}'.")


def detached(item, missing):
    subject = f"Item '{item.get('id')}' of type '{kind_of(item)}'"
    text = f"{subject} was provided without its required {missing}"
    return RefusalError("detached-reasoning", text, param="input")


def check_items(items, foreign_reasoning):
    for i, item in enumerate(items):
        if (length := len(item.get("call_id", ""))) > 64:
            raise RefusalError(
                "overlong-name",
                f"Invalid 'input[{i}].call_id': string too long. Expected a string with maximum "
                f"length 64, but got a string with length {length} instead.",
                param=f"input[{i}].call_id",
            )
        if (data := item.get("encrypted_content")) in foreign_reasoning:
            text = f"The encrypted content {data[:4]}...{data[-4:]} could not be verified."
            raise RefusalError("foreign-reasoning", text)


def check_parts(items):
    for i, item in enumerate(items):
        name = "output" if kind_of(item) in OUTPUTS else "content"
        wrong_text = "input_text" if item.get("role") == "assistant" else "output_text"
        for j, part in enumerate(item[name] if isinstance(item.get(name), list) else []):
            place = f"input[{i}].{name}[{j}]"
            if part["type"] == wrong_text:
                raise RefusalError("malformed", f"Invalid value: '{wrong_text}'.", param=place)
            if not images.is_readable_url(part.get("image_url") or ""):
                text = "The image data you provided does not represent a valid image."
                raise RefusalError("unreadable-image", text, param=place)
