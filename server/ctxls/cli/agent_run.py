"""One run of an agent behind a gateway, and what to tell the person afterwards."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from ctxls.agents.launch import Invocation, loopback_exemption
from ctxls.agents.process import run_in_foreground
from ctxls.agents.table import agent_for, name_of
from ctxls.cli.after_run import EndedRun, settle_edits
from ctxls.core.errors import CtxlsError
from ctxls.gateway.server import Gateway
from ctxls.registry.run import Run
from ctxls.store import places


@dataclass(frozen=True)
class AgentExit:
    status: int
    messages: list[str]  # Held back until the end, since the screen is the agent's.


async def run_agent(
    command: Sequence[str],
    *,
    window: int | None,
    fit: str | None,
    self_edit: bool,
    paused: bool,
    write_back: bool,
) -> AgentExit:
    program, *arguments = command
    executable = shutil.which(program)
    if executable is None:
        raise CtxlsError(f"There is no program called {program}, or it is not executable.")
    warnings: list[str] = []
    inherited = dict(os.environ)
    # Without `--fit` too: a trim, or the editor's command, can leave a pointer at any time.
    readable = places.all_moved_outputs()
    with TemporaryDirectory(prefix="ctxls-run-") as scratch:
        invocation = Invocation(
            executable, arguments, inherited, Path.cwd(), Path(scratch), readable
        )
        run = Run(
            window=window,
            fit=fit,
            invocation=invocation,
            self_edit=self_edit,
            agent=name_of(program),
            project=str(Path.cwd()),
            starts_paused=paused,
            name=os.environ.get("CTXLS_RUN", ""),
            on_warning=warnings.append,
        )
        async with Gateway(run) as gateway:
            launch = agent_for(program).prepare(invocation, gateway)
            environment = {**inherited, **loopback_exemption(inherited), **launch.variables}
            status = await run_in_foreground([executable, *launch.arguments], environment)
            served = await gateway.stored()
    options = [
        *(["--window", str(window)] if window else []),
        *(["--fit", fit] if fit else []),
        *(["--self-edit"] * self_edit),
        *(["--no-write-back"] * (not write_back)),
    ]
    messages = [f"warning: {warning}" for warning in dict.fromkeys(warnings)]
    if gateway.request_count == 0:
        messages.append(
            f"No request from {program} reached ctxls, so there was nothing to edit. "
            "If it did ask a model, it used an endpoint that ctxls could not redirect."
        )
    ended = EndedRun(program, ["ctxls", "run", *options, "--", program], self_edit, write_back)
    return AgentExit(status, [*messages, *settle_edits(ended, served)])
