"""What one provider asks of a request."""

import re
import sys
from dataclasses import dataclass, field
from typing import NamedTuple

from ctxls.core.parts import Part, Thinking
from ctxls.dialects.providers.kinds import FaultKind

EVERY_PROVIDER = frozenset(
    [FaultKind.UNANSWERED_CALL, FaultKind.RESULT_WITHOUT_CALL, FaultKind.UNREADABLE_IMAGE]
)
_NO_LIMIT = sys.maxsize


class Limits(NamedTuple):
    request_bytes: int = _NO_LIMIT
    images: int = _NO_LIMIT
    images_in_large_window: int = _NO_LIMIT
    image_base64: int = _NO_LIMIT
    image_side: int = _NO_LIMIT
    many_images: int = _NO_LIMIT
    image_side_among_many: int = _NO_LIMIT
    """With more than `many_images` in a request."""
    tool_name: int = _NO_LIMIT
    call_id: int = _NO_LIMIT
    call_id_form: re.Pattern[str] = re.compile(r".+", re.DOTALL)


@dataclass(frozen=True)
class Provider:
    models: str
    """A pattern that is found in the lower-case names of its models."""
    faults: frozenset[FaultKind] = EVERY_PROVIDER
    limits: Limits = field(default_factory=Limits)
    is_certain: bool = True
    """False behind a framework, which may mend a request or send it elsewhere."""
    binds_thinking: bool = False
    """Signed thinking is valid only after the messages that it first followed."""
    requires_thinking: bool = False
    """A reply with calls must come back with thinking, though a blank one serves."""
    requires_signatures: bool = False
    """A reply with calls must come back with its own signed thinking."""
    required_fields: frozenset[str] = frozenset()
    """Those that no part stands for, and that it cannot do without."""

    @property
    def places_system_messages(self) -> bool:
        return FaultKind.MISPLACED_SYSTEM_MESSAGE in self.faults

    def requires(self, part: Part | None) -> bool:
        return isinstance(part, Thinking) and (
            self.requires_thinking or (self.requires_signatures and bool(part.signature))
        )
