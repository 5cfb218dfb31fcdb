"""The kinds of fault. Each has the name of its rule."""

from enum import StrEnum


class FaultKind(StrEnum):
    UNANSWERED_CALL = "unanswered-call"
    RESULT_WITHOUT_CALL = "result-without-call"
    MISPLACED_RESULT = "misplaced-result"
    DUPLICATE_CALL_ID = "duplicate-call-id"
    BLANK_TEXT = "blank-text"
    BROKEN_CHARACTER = "broken-character"
    UNSIGNED_THINKING = "unsigned-thinking"
    DETACHED_REASONING = "detached-reasoning"
    OVERSIZED_IMAGE = "oversized-image"
    UNREADABLE_IMAGE = "unreadable-image"
    OVERSIZED_REQUEST = "oversized-request"
    ASSISTANT_LAST = "assistant-last"
    MISPLACED_SYSTEM_MESSAGE = "misplaced-system-message"
    OVERLONG_NAME = "overlong-name"
