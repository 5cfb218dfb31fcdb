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
from ctxls.store import disk, presence
from ctxls.store.atomic_file import write_private
from ctxls.store.lock import locked

Action = Literal["pause", "step", "resume"]


class NotServedError(CtxlsError):
    pass


@dataclass(frozen=True)
class Flow:
    gateway: str = ""
    """The folder of the gateway that serves the conversation, if one does."""
    run: str = ""
    """The name that the gateway was started under."""
    paused: bool = False
    waiting: tuple[str, ...] = ()
    """The IDs of the requests that are held, the oldest first."""
    successor: str = ""
    """The live file of the conversation that the agent has left this one for."""

    @property
    def held(self) -> bool:
        return self.paused and bool(self.waiting)

    @property
    def is_running(self) -> bool:
        return bool(self.gateway) and not self.successor

    def as_json(self) -> dict[str, object]:
        return {
            "canPause": bool(self.gateway),
            "running": self.is_running,
            "paused": self.paused,
            "held": self.held,
            "request": self.waiting[0] if self.held else None,
            "run": self.run or None,
            "successor": self.successor or None,
        }

    def after(self, action: Action, request: str | None = None) -> "Flow":
        """A step releases `request`, or else the oldest. It is never kept for a later one."""
        if action != "step":
            return replace(self, paused=action == "pause")
        if request:
            return self.without(request)
        return replace(self, paused=True, waiting=self.waiting[1:])

    def holding(self, request: str) -> "Flow":
        return replace(self, waiting=(*self.waiting, request))

    def without(self, request: str) -> "Flow":
        return replace(self, waiting=tuple(each for each in self.waiting if each != request))


class FlowFile:
    def __init__(self, live_file: Path) -> None:
        self._live_file = live_file
        self.path = live_file.with_name(".ctxls-flow.json")

    def read(self) -> Flow:
        """As it was written, by a gateway that may have ended."""
        try:
            stored = json.loads(disk.read(self.path)[0])
            return Flow(**stored | {"waiting": tuple(stored["waiting"])})
        except (disk.UnreadableFileError, ValueError, TypeError, KeyError):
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

    def claim(self, gateway: Path, run: str) -> None:
        """A pause stays only while the gateway that it was meant for is running."""
        current = self.current()
        self.update(lambda _: replace(current, gateway=str(gateway), run=run, successor=""))

    def take_over(self, left: "FlowFile | None", *, is_paused: bool) -> None:
        """The agent has come to this conversation from the one that it `left`."""
        self.update(lambda flow: replace(flow, successor=""))
        if left and left.path.exists():
            here = str(self._live_file)
            is_paused |= left.update(lambda flow: replace(flow, successor=here)).paused
        self.update(lambda flow: replace(flow, paused=flow.paused or is_paused))

    def apply(self, action: Action, request: str | None = None) -> Flow:
        """Pauses, steps or resumes the agent, in whichever conversation it is now."""
        if not self._live_file.exists():
            raise CtxlsError(f"{self._live_file} does not exist.")
        if not self.current().gateway:
            raise NotServedError(
                f"No running gateway serves {self._live_file}. Requests can be held once the "
                "agent has made one through `ctxls run` or `ctxls gateway`."
            )
        self.update(lambda flow: flow.after(action, request) if flow.successor else flow)
        return self.followed().update(lambda flow: flow.after(action, request))

    def followed(self) -> "FlowFile":
        """The flow file of the conversation that the agent is in now."""
        flow, visited = self, set()
        while (successor := flow.current().successor) and successor not in visited:
            visited.add(successor)
            flow = FlowFile(Path(successor))
        return flow if flow.current().gateway else self
