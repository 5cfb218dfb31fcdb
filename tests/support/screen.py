"""Drives a program's interactive screen, in a tmux server of its own.

    with agent.screen() as screen:  # See `support.agents`. Or Screen(command, cwd, environment).
        screen.submit("Look at the sky.")
        screen.wait_for("All looked at.")
        screen.submit("/exit")
        assert screen.wait_for_exit() == 0

Each step waits for what the screen shows. One that times out fails with the screen's text.
"""

import os
import re
import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pytest

_SETTINGS = """
set -g remain-on-exit on
set -g status off
set -g escape-time 0
set -g focus-events on
"""
# tmux does not always learn the status of a program that has ended, so a shell writes it down.
_RECORD_STATUS = 'trap : INT; "$@"; echo $? >"$0"'
_PATIENCE_SECONDS = 120


class Screen:
    def __init__(self, command, cwd, environment, *, columns=200, rows=200):
        self._program = shutil.which("tmux")
        if not self._program:
            stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
            stop("tmux is not installed.")
        self._environment = environment
        self._folder = TemporaryDirectory()
        settings = Path(self._folder.name, "tmux.conf")
        settings.write_text(_SETTINGS)
        self._status = Path(self._folder.name, "status")
        self._status.touch()
        session = ["new-session", "-d", "-P", "-F", "#{pid}", "-x", columns, "-y", rows, "-c", cwd]
        shell = ["sh", "-c", _RECORD_STATUS, self._status]
        self._server = psutil.Process(int(self._tmux("-f", settings, *session, *shell, *command)))

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def close(self):
        """Ends whatever still runs in it."""
        started = [*self._server.children(recursive=True), self._server]
        for process in started:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self._folder.cleanup()

    @property
    def text(self):
        """What is visible, with wrapped lines joined."""
        return self._tmux("capture-pane", "-p", "-J").rstrip()

    @property
    def status(self):
        """The program's exit status, or None while it runs."""
        status = self._status.read_text()
        return int(status) if status else None

    def wait_until(self, condition, awaited="the condition"):
        """Returns the first true value of `condition()`."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            has_ended = self.status is not None
            if value := condition():
                return value
            is_hopeless = has_ended or time.monotonic() > deadline
            assert not is_hopeless, f"Waited in vain for {awaited}. The screen:\n{self.text}"
            time.sleep(0.1)

    def wait_for(self, shown):
        """`shown` is a text or a compiled pattern. Returns the match."""
        pattern = re.compile(re.escape(shown)) if isinstance(shown, str) else shown
        return self.wait_until(lambda: pattern.search(self.text), repr(pattern.pattern))

    def wait_while(self, shown):
        self.wait_until(lambda: shown not in self.text, f"{shown!r} to go")

    def wait_for_exit(self):
        self.wait_until(lambda: self.status is not None, "the program to end")
        return self.status

    def press(self, *keys):
        """By tmux's names, such as `Enter`, `Escape`, `Up` and `C-c`."""
        self._tmux("send-keys", *keys)

    def type(self, text):
        """Pastes one line, and waits until it shows. Fast keys would swallow the next Enter."""
        before = self.text.count(text)
        self._tmux("set-buffer", "--", text, ";", "paste-buffer", "-p", "-d")
        self.wait_until(lambda: self.text.count(text) > before, f"{text!r} to be typed")

    def submit(self, text):
        self.type(text)
        self.press("Enter")

    def _tmux(self, *arguments):
        socket = Path(self._folder.name, "socket")
        return subprocess.run(
            [self._program, "-u", "-S", socket, *map(str, arguments)],
            env=self._environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            check=True,
            timeout=_PATIENCE_SECONDS,
        ).stdout
