"""A language client with nothing between it and the pipes, for timing and for ill manners."""

import json
import os
import subprocess
import sys
from itertools import count

CTXLS_SERVER = [sys.executable, "-m", "ctxls", "serve", "--stdio"]
PULLING = {"textDocument": {"diagnostic": {}}}


class Wire:
    def __init__(self, command=CTXLS_SERVER, **options):
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options
        )
        self.unread = []
        self._ids = count(1)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        with self.process:
            self.process.kill()

    def initialize(self, capabilities=PULLING, **more):
        params = {"processId": os.getpid(), "rootUri": None, "capabilities": capabilities}
        result = self.request("initialize", params | more)
        self.notify("initialized", {})
        return result

    def open(self, uri, text, language="clm-context"):
        item = {"uri": uri, "languageId": language, "version": 1, "text": text}
        self.notify("textDocument/didOpen", {"textDocument": item})

    def change(self, uri, version, line, start, end, text):
        span = {
            "start": {"line": line, "character": start},
            "end": {"line": line, "character": end},
        }
        self.notify(
            "textDocument/didChange",
            {
                "textDocument": {"uri": uri, "version": version},
                "contentChanges": [{"range": span, "text": text}],
            },
        )

    def diagnostics(self, uri):
        return self.request("textDocument/diagnostic", {"textDocument": {"uri": uri}})["items"]

    def notify(self, method, params):
        self.send({"method": method, "params": params})

    def ask(self, method, params):
        number = next(self._ids)
        self.send({"id": number, "method": method, "params": params})
        return number

    def answer(self, number):
        return self.wait(lambda message: message.get("id") == number and "method" not in message)

    def request(self, method, params):
        response = self.answer(self.ask(method, params))
        assert "error" not in response, response["error"]
        return response["result"]

    def status(self, is_wanted=lambda status: True):
        def matches(message):
            return message.get("method") == "ctxls/status" and is_wanted(message["params"])

        return self.wait(matches)["params"]

    def wait(self, matches):
        for index, message in enumerate(self.unread):
            if matches(message):
                return self.unread.pop(index)
        while not matches(message := self._receive()):
            self.unread.append(message)
        return message

    def send(self, message):
        self.send_bytes(json.dumps({"jsonrpc": "2.0", **message}).encode())

    def send_bytes(self, body):
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self.process.stdin.flush()

    def _receive(self):
        headers = dict(line.lower().split(b": ") for line in iter(self._header_line, b""))
        return json.loads(self.process.stdout.read(int(headers[b"content-length"])))

    def _header_line(self):
        line = self.process.stdout.readline()
        assert line, "The server ended."
        return line.strip()
