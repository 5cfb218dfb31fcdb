"""Recognises what a model's own `context_edit` leaves in a structured file.

The host puts a receipt in the place of that exchange. The unedited conversation has the exchange
itself, so a receipt shows that edits are in force, and is never brought back as a note.
"""

import re

from ctxls.core.document import Block

# A note has the same shape, so only the opening words tell: Clearhead's, and then our engine's.
_RECEIPT = re.compile(r'"text":\s*"(?:Context edit accepted\b|Receipt, not an instruction:)')
_CALL = re.compile(r'"name":\s*"context_edit"')


def is_receipt(unit: Block) -> bool:
    return '"custom"' in unit.text and _role(unit) == "custom" and bool(_RECEIPT.search(unit.text))


def calls_context_edit(unit: Block) -> bool:
    return bool(_CALL.search(unit.text))


def _role(unit: Block) -> str | None:
    return unit.entry.role if unit.entry else None
