"""Runs a gateway, and talks to it as an agent would."""

import asyncio
import json
import os
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from typing import NamedTuple
from urllib.parse import urlsplit

from ctxls.gateway.server import Gateway
from ctxls.registry.run import Run

PATIENCE = 30


class Answer(NamedTuple):
    status: int
    headers: dict
    data: bytes

    @property
    def json(self):
        return json.loads(self.data)

    @property
    def error(self):
        return self.json["error"]["message"]


def start_request(url, body, headers=None, method="POST"):
    """Returns the connection, with the request sent and the answer still to be read."""
    parts = urlsplit(url)
    connection = HTTPConnection(parts.netloc, timeout=PATIENCE)
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    target = url.removeprefix(f"http://{parts.netloc}")
    connection.request(method, target, data, {"Content-Type": "application/json"} | (headers or {}))
    return connection


def answer_of(connection):
    with closing(connection):
        response = connection.getresponse()
        return Answer(response.status, response.headers, response.read())


def post(url, body, headers=None):
    return answer_of(start_request(url, body, headers))


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.005)
    return result


@contextmanager
def gateway_in_thread(port=0, **options):
    """Yields the `Gateway`, with what it warned of in `.warnings`."""
    loop, warnings = asyncio.new_event_loop(), []
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    gateway = Gateway(Run(on_warning=warnings.append, **options), port)
    gateway.warnings = warnings
    gateway.wait_until_stored = lambda: asyncio.run_coroutine_threadsafe(
        gateway.stored(), loop
    ).result()
    asyncio.run_coroutine_threadsafe(gateway.__aenter__(), loop).result()
    try:
        yield gateway
    finally:
        asyncio.run_coroutine_threadsafe(gateway.__aexit__(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
    assert not [warning for warning in warnings if "bug" in warning]


@contextmanager
def gateway_process(upstream, *options, shell_setup=None, **variables):
    """Yields `ctxls gateway`'s process, with its base URL in `.url`."""
    environment = os.environ | variables
    command = [sys.executable, "-m", "ctxls", "gateway", "--upstream", upstream, *options]
    if shell_setup:
        command = ["sh", "-c", f'{shell_setup} && exec "$@"', "sh", *command]
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            process.url = process.stdout.readline().strip()
            assert process.url, process.stderr.read()
            yield process
        finally:
            process.kill()
