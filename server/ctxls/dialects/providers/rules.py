"""Explains each kind of fault. A history with one of them fails on every later request.

They are errors where the provider is known, and warnings elsewhere.
"""

from ctxls.core.findings import Rule, Severity
from ctxls.dialects.providers.anthropic import LIMITS
from ctxls.dialects.providers.kinds import FaultKind
from ctxls.dialects.providers.openai import RESPONSES

_TEXTS = {
    FaultKind.UNANSWERED_CALL: (
        "A tool call has no result directly after it, as when the agent was killed while the tool "
        "ran. Every provider refuses that.",
        "Move its result up, or add one that says the call was interrupted.",
    ),
    FaultKind.RESULT_WITHOUT_CALL: (
        "A result has no call directly before it, or is its call's second result. Every provider "
        "refuses that.",
        "Make it a plain observation, or delete it.",
    ),
    FaultKind.MISPLACED_RESULT: (
        "Text stands between a call and its result. Anthropic wants the results first.",
        "Move the result up.",
    ),
    FaultKind.DUPLICATE_CALL_ID: (
        "Two calls share an ID, or an ID is empty or has characters other than letters, digits, "
        "`_` and `-`. Anthropic refuses that.",
        "Rename the call and its result.",
    ),
    FaultKind.BLANK_TEXT: (
        "A text block is empty or only white space, in a result too, or a message has no content. "
        "Anthropic refuses that.",
        "Remove it.",
    ),
    FaultKind.BROKEN_CHARACTER: (
        "A string holds half of a surrogate pair, as after an emoji was cut in two. Anthropic "
        "takes the whole request for invalid JSON. The file shows the half as `\\ud83c`.",
        "Replace it with U+FFFD, or drop the part that holds it.",
    ),
    FaultKind.UNSIGNED_THINKING: (
        "A thinking block has no signature, as when it came from another provider. Anthropic "
        "refuses that.",
        "Drop it.",
    ),
    FaultKind.DETACHED_REASONING: (
        "A reasoning item lacks the item that followed it. OpenAI's Responses API refuses that. "
        "It also refuses an item whose reasoning is missing, which shows as `provider-refused`.",
        "Drop the reasoning, or send the item without its ID.",
    ),
    FaultKind.OVERSIZED_IMAGE: (
        f"An image has a side over {LIMITS.image_side:,} pixels, or over "
        f"{LIMITS.image_side_among_many:,} once the request holds more than {LIMITS.many_images} "
        f"images, or takes over {LIMITS.image_base64 >> 20} MB as base64. Anthropic refuses "
        "that.",
        "Scale it down, or drop it.",
    ),
    FaultKind.UNREADABLE_IMAGE: (
        "The bytes are not a whole PNG, JPEG, GIF or WebP image, or not of the stated type. Every "
        "provider refuses that.",
        "Correct its type, or drop it.",
    ),
    FaultKind.OVERSIZED_REQUEST: (
        f"The request is over {LIMITS.request_bytes >> 20} MB, or holds more than "
        f"{LIMITS.images} images ({LIMITS.images_in_large_window} with a window over "
        "200,000 tokens). Anthropic refuses that.",
        "Drop the oldest images.",
    ),
    FaultKind.ASSISTANT_LAST: (
        "The last message is the assistant's. Anthropic refuses that from Claude 4.6 on. With any "
        "provider, an edit may not leave a request so.",
        "Add a note.",
    ),
    FaultKind.MISPLACED_SYSTEM_MESSAGE: (
        "A system message in the history does not follow a user message, or neither precedes a "
        "reply nor ends the request. Anthropic refuses that.",
        "Move it before the next reply, or send it as user text.",
    ),
    FaultKind.OVERLONG_NAME: (
        f"A tool's name has over {LIMITS.tool_name} characters (Anthropic), or a call's ID over "
        f"{RESPONSES.limits.call_id} (OpenAI's Responses API).",
        "Shorten it.",
    ),
}
FAULT_RULES = {
    kind: Rule(kind.value, Severity.ERROR, explanation, remedy=remedy)
    for kind, (explanation, remedy) in _TEXTS.items()
}
MESSAGES = {
    FaultKind.UNANSWERED_CALL: "This call has no result directly after it",
    FaultKind.RESULT_WITHOUT_CALL: "No unanswered call directly before this result has its ID",
    FaultKind.MISPLACED_RESULT: "Text stands between this result and its call",
    FaultKind.DUPLICATE_CALL_ID: "This call's ID is empty, malformed or taken by an earlier call",
    FaultKind.BLANK_TEXT: "This text is blank",
    FaultKind.BROKEN_CHARACTER: "This holds half of a character",
    FaultKind.UNSIGNED_THINKING: "This thinking has no signature",
    FaultKind.DETACHED_REASONING: "This reasoning lacks the item that followed it",
    FaultKind.OVERSIZED_IMAGE: "This image is too large",
    FaultKind.UNREADABLE_IMAGE: "These bytes are not a whole image of the stated type",
    FaultKind.OVERSIZED_REQUEST: "The request is too large, or holds too many images",
    FaultKind.ASSISTANT_LAST: "The request would end with the assistant's own message",
    FaultKind.MISPLACED_SYSTEM_MESSAGE: "This system message is not between a prompt and a reply",
    FaultKind.OVERLONG_NAME: "This call's name or ID is too long",
}
