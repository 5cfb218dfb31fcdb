"""Runs the agent as if the shell had started it.

It shares ctxls's terminal and process group, so the terminal's own signals reach it directly.
ctxls outlives those, passes on the signals that were meant for the job, and stops when it stops.
"""

import asyncio
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

if sys.platform == "win32":
    from ctxls.agents.programs import for_subprocess

    async def run_in_foreground(command: Sequence[str], environment: Mapping[str, str]) -> int:
        for number in (signal.SIGINT, signal.SIGBREAK):
            signal.signal(number, lambda *_: None)  # The console tells the agent too.
        return await asyncio.to_thread(subprocess.call, for_subprocess(command), env=environment)

else:
    _FROM_KEYBOARD = (signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP)
    _FROM_PROCESSES = (signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2)

    async def run_in_foreground(command: Sequence[str], environment: Mapping[str, str]) -> int:
        """Returns the exit status as a shell reports it."""
        loop = asyncio.get_running_loop()

        def pass_on(number: signal.Signals) -> None:
            if child.returncode is None and not (number in _FROM_KEYBOARD and _has_terminal()):
                os.kill(child.pid, number)

        for number in (*_FROM_KEYBOARD, *_FROM_PROCESSES):
            if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup, the agent inherits it.
                loop.add_signal_handler(number, pass_on, number)
        # Descriptors that the shell opened, as for `<(...)`, are the agent's too.
        child = subprocess.Popen(command, env=environment, close_fds=False)
        with ThreadPoolExecutor(1) as waiter:
            status = await loop.run_in_executor(waiter, _wait, child)
        return 128 - status if status < 0 else status

    def _wait(child: subprocess.Popen[bytes]) -> int:
        while os.WIFSTOPPED(status := os.waitpid(child.pid, os.WUNTRACED)[1]):
            if _has_terminal():
                signal.raise_signal(signal.SIGSTOP)  # The shell waits for ctxls, not for the agent.
                os.kill(child.pid, signal.SIGCONT)
        child.returncode = os.waitstatus_to_exitcode(status)
        return child.returncode

    def _has_terminal() -> bool:
        """Whether this is the foreground job of a terminal."""
        try:
            with Path("/dev/tty").open("rb", buffering=0) as terminal:
                return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
        except OSError:
            return False
