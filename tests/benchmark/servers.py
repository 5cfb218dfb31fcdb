"""Drives real servers over stdio."""

import sys
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from time import perf_counter

import psutil

from benchmark.contexts import Switch
from support.files import read
from support.wire import CTXLS_SERVER, Wire

COMMANDS = {
    "ctxls": CTXLS_SERVER,
    "JSON": ["vscode-json-language-server", "--stdio"],
    "empty": [sys.executable, str(Path(__file__).with_name("empty_server.py"))],
}


class Opened:
    def __init__(self, wire, server, context, text):
        self.wire, self.context, self.uri = wire, context, context.path.as_uri()
        self._checks = server != "empty"
        self._versions, self._is_wrong = count(2), False
        wire.initialize()
        wire.open(self.uri, text, "json" if server == "JSON" else context.language)
        assert wire.diagnostics(self.uri) == []
        self._text, self._switch = text, None

    def keystroke(self):
        """Seconds from the edit to the diagnostics that show it."""
        switch = self._switch = self._switch or Switch.in_text(self._text)
        self._is_wrong = not self._is_wrong
        typed = switch.wrong if self._is_wrong else switch.right
        start = perf_counter()
        place = (switch.line, switch.column, switch.column + 1)
        self.wire.change(self.uri, next(self._versions), *place, typed)
        found = self.wire.diagnostics(self.uri)
        seconds = perf_counter() - start
        is_found = any(abs(each["range"]["start"]["line"] - switch.line) <= 1 for each in found)
        assert is_found == (self._is_wrong and self._checks), found
        return seconds

    def reword(self, number):
        """Changes one digit of the first message."""
        offset = self._text.index("8080")
        column = offset - self._text.rindex("\n", 0, offset) - 1
        place = (self._text.count("\n", 0, offset), column, column + 1)
        self.wire.change(self.uri, next(self._versions), *place, str(number % 8))

    def ask_to_save(self):
        command = {"command": "ctxls.save", "arguments": [{"uri": self.uri}]}
        return self.wire.ask("workspace/executeCommand", command)

    def megabytes(self):
        return psutil.Process(self.wire.process.pid).memory_info().rss / 1e6


@contextmanager
def opened(server, context):
    """Its `seconds_to_start` runs from the launch to the first diagnostics."""
    text, start = read(context.path), perf_counter()
    with Wire(COMMANDS[server]) as wire:
        document = Opened(wire, server, context, text)
        document.seconds_to_start = perf_counter() - start
        yield document
