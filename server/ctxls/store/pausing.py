"""Whether a conversation's requests may go, in a small file beside its live file.

The gateway and the commands both change it. It names the gateway, and means nothing once that one
has ended, so no pause outlives its process.
"""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal

from ctxls.core.errors import CtxlsError
from ctxls.store import presence
from ctxls.store.lock import locked
from ctxls.store.replacing import write_private

Action = Literal["pause", "step", "resume"]


class NotServedError(CtxlsError):
    pass


@dataclass(frozen=True)
class Flow:
    gateway: str = ""
    """The folder of the gateway that serves the conversation, if one does."""
    paused: bool = False
    steps: int = 0
    """How many requests may go in spite of the pause."""
    waiting: int = 0

    @property
    def held(self) -> bool:
        return self.paused and self.waiting > self.steps

    def as_json(self) -> dict[str, bool]:
        return {"canPause": bool(self.gateway), "paused": self.paused, "held": self.held}

    def after(self, action: Action) -> "Flow":
        # Steps cannot be saved up beyond the next request, so a double click does little harm.
        steps = min(self.steps, self.waiting) + 1 if action == "step" else 0
        return replace(self, paused=action != "resume", steps=steps)


class FlowFile:
    def __init__(self, live_file: Path) -> None:
        self._live_file = live_file
        self.path = live_file.with_name(".ctxls-flow.json")

    def read(self) -> Flow:
        """As it was written, by a gateway that may have ended."""
        try:
            return Flow(**json.loads(self.path.read_bytes()))
        except (OSError, ValueError, TypeError):
            return Flow()

    def current(self) -> Flow:
        flow = self.read()
        return flow if flow.gateway and presence.is_running(Path(flow.gateway)) else Flow()

    def update(self, change: Callable[[Flow], Flow]) -> Flow:
        with locked(self.path.with_suffix(".lock")):
            before = self.read()
            if (after := change(before)) != before:
                write_private(self.path, json.dumps(asdict(after)).encode())
            return after

    def claim(self, gateway: Path) -> None:
        """A pause stays only while the gateway that it was meant for is running."""
        current = self.current()
        self.update(lambda _: replace(current, gateway=str(gateway)))

    def apply(self, action: Action) -> Flow:
        if not self._live_file.exists():
            raise CtxlsError(f"{self._live_file} does not exist.")
        if not self.current().gateway:
            raise NotServedError(
                f"No running gateway serves {self._live_file}. Requests can be held once the "
                "agent has made one through `ctxls run` or `ctxls gateway`."
            )
        return self.update(lambda flow: flow.after(action))
