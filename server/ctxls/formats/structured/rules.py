"""The rules of `CONTEXT.json`, and the host's own names for what it refuses."""

from enum import StrEnum

from ctxls.core.findings import Rule, Severity
from ctxls.core.limits import MAX_JSON_DEPTH


class Reason(StrEnum):
    """Those up to `DUPLICATE_KEYS` concern the whole file, and outrank all that follow them."""

    UNSUPPORTED_INPUT = "mirror I/O or unsupported input"
    MALFORMED_JSON = "malformed JSON"
    DUPLICATE_KEYS = "duplicate JSON keys"
    INVALID_STRUCTURE = "invalid document structure"
    UNEXPECTED_FIELDS = "unexpected document fields"
    UNSUPPORTED_FORMAT = "unsupported document format"
    STALE_GENERATION = "stale generation"
    UNKNOWN_REVISION = "unknown revision"
    INVALID_UNITS = "invalid units"
    INVALID_UNIT_ID = "invalid or duplicate unit ID"
    INVALID_NOTE = "invalid context note"
    UNKNOWN_SOURCE = "unknown source ID"
    INCOMPLETE_UNIT = "incomplete source unit"
    CHANGED_SLOTS = "changed text slots"
    CHANGED_METADATA = "changed source metadata"
    CHANGED_UNIT = "changed source unit"
    EMPTY_CONTEXT = "empty effective context"


MALFORMED_JSON = Rule(
    "malformed-json",
    Severity.ERROR,
    "The host reads strict JSON: no comments, trailing commas or curly quotes, and no raw line "
    "break, quote or lone backslash inside a string.",
    example='"text": "She said "no"."',
    remedy="Escape the text, or add or remove the comma (safe). A slot that is opened as plain "
    "text needs no escapes.",
)
DUPLICATE_KEY = Rule(
    "duplicate-key",
    Severity.ERROR,
    "An object names a key twice. The host refuses that anywhere, even if the values agree.",
    example='{"slot": "0", "text": "old", "text": "new"}',
    remedy="Remove the one that you do not want.",
)
NESTING_LIMIT = Rule(
    "nesting-limit",
    Severity.ERROR,
    f"Arrays and objects nest more than {MAX_JSON_DEPTH} deep, which is past what is checked.",
    remedy="Delete the unit that holds them.",
)
INVALID_STRUCTURE = Rule(
    "invalid-structure",
    Severity.ERROR,
    "The document, a unit, a message or a slot is not an object, or `units` is not an array.",
    example='"units": [null]',
    remedy="Restore what was published (unsafe), or delete the unit.",
)
UNEXPECTED_FIELD = Rule(
    "unexpected-field",
    Severity.ERROR,
    "The document, a note and a slot each have a fixed set of keys. None may be added, not even "
    "`$schema`, and none left out.",
    example='{"kind": "note", "id": "new:plan", "role": "user", "text": "Run the tests."}',
    remedy="Remove the added key (unsafe), or restore the missing one (safe).",
)
UNSUPPORTED_FORMAT = Rule(
    "unsupported-format",
    Severity.ERROR,
    "A running host takes only the `format` that it wrote: `clearhead/v1`, or in earlier "
    "releases `pi-context-tidy/v1`.",
    example='"format": "clearhead/v2"',
    remedy="Restore the published value (safe).",
)
STALE_GENERATION = Rule(
    "stale-generation",
    Severity.ERROR,
    "The host starts a new generation, and renumbers every ID, whenever it accepts or rejects an "
    "edit. It refuses a file of an earlier generation and discards all edits accepted so far.",
    remedy="Use the guarded save, which carries the changes over by content. Never paste the new "
    "generation in: the IDs would name other units.",
)
UNKNOWN_REVISION = Rule(
    "unknown-revision",
    Severity.ERROR,
    "`revision` tells the host which units the writer has seen. It must be a whole number that "
    "the host has published in this generation.",
    example='"revision": "3"',
    remedy="Put back the number that the text had when it was opened (safe).",
)
RAISED_REVISION = Rule(
    "raised-revision",
    Severity.WARNING,
    "The host keeps the units that came after the file's `revision`. Raising the number claims "
    "to have seen them, so those that the file lacks are deleted.",
    remedy="Put the earlier number back.",
)
INVALID_UNIT_ID = Rule(
    "invalid-unit-id",
    Severity.ERROR,
    "Every unit needs an `id` that is a string and that no other unit has.",
    remedy="Give a note a free ID (safe). Delete the copy of a source unit.",
)
INVALID_NOTE = Rule(
    "invalid-note",
    Severity.ERROR,
    "A note's ID is `new:` and then ASCII letters, digits, `_` or `-`. Its `text` is one string.",
    example='{"kind": "note", "id": "new:my plan", "text": "Run the tests."}',
    remedy="Mend the ID (safe).",
)
UNKNOWN_UNIT = Rule(
    "unknown-unit",
    Severity.ERROR,
    "A source unit must be one that the host published, under the ID that it gave. Units cannot "
    "be invented or renumbered.",
    remedy="Restore the published IDs (safe), or say it in a note.",
)
INCOMPLETE_UNIT = Rule(
    "incomplete-unit",
    Severity.ERROR,
    "A unit is kept or deleted whole. A tool exchange is one unit: the call and all its results.",
    remedy="Restore the missing messages (safe), or delete the whole unit (unsafe).",
)
CHANGED_SLOTS = Rule(
    "changed-slots",
    Severity.ERROR,
    "A message keeps its published slots, with their names and order, and each holds one string. "
    'To remove a text, set it to "".',
    example='{"slot": "0", "text": ["line one", "line two"]}',
    remedy="Restore the slot (safe).",
)
CHANGED_METADATA = Rule(
    "changed-metadata",
    Severity.ERROR,
    "In a source unit only the `text` values may change. Roles, IDs, the order of messages and "
    "all of `readOnly`, tool arguments included, must stay as published.",
    example='"role": "system"',
    remedy="Restore the published value (safe).",
)
STALE_THINKING = Rule(
    "stale-thinking",
    Severity.WARNING,
    "Anthropic's newer models take signed thinking only after the very messages that it first "
    "followed. Clearhead sends the thinking after an edit all the same, and the file cannot drop "
    "it. Unless the agent's log names another model, this warns that the request may be refused.",
    remedy="Delete the later units that hold thinking, and say what matters of them in a note. Or "
    "undo the edit, and add a note at the end.",
)

RULES = (
    MALFORMED_JSON,
    DUPLICATE_KEY,
    NESTING_LIMIT,
    INVALID_STRUCTURE,
    UNEXPECTED_FIELD,
    UNSUPPORTED_FORMAT,
    STALE_GENERATION,
    UNKNOWN_REVISION,
    RAISED_REVISION,
    INVALID_UNIT_ID,
    INVALID_NOTE,
    UNKNOWN_UNIT,
    INCOMPLETE_UNIT,
    CHANGED_SLOTS,
    CHANGED_METADATA,
    STALE_THINKING,
)
