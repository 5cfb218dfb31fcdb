"""What passes between an agent and its provider when nothing is edited."""

import gzip
import json
import socket
import threading

import pytest

from ctxls.gateway.compression import zstd
from support.gateway import PATIENCE, answer_of, post, start_request
from support.provider import Failure, Reply

HELLO = {"model": "m", "max_tokens": 9, "messages": [{"role": "user", "content": "Hello."}]}
ODD = (
    '{ "model":"m",\r\n"max_tokens": 9, "temperature":1.0e0, "stream":true,\n'
    '"%s":[ {"content":"caf\\u00e9 é\\/", "role":"user"} ]}'
)


@pytest.mark.parametrize(
    ("path", "member"),
    [
        ("/v1/messages?beta=true", "messages"),
        ("/v1/chat/completions?a=%2F+b", "messages"),
        ("/v1/responses", "input"),
    ],
)
@pytest.mark.parametrize(
    ("encoding", "pack"), [("identity", bytes), ("gzip", gzip.compress), ("zstd", zstd.compress)]
)
def test_request_and_reply_keep_their_bytes(base, provider, path, member, encoding, pack):
    body = pack((ODD % member).encode())
    provider.script(Reply("Hi.", headers={"x-ratelimit-remaining": "7"}))
    answer = post(base + path, body, {"Content-Encoding": encoding, "Authorization": "Bearer k"})
    (seen,) = provider.requests
    assert (seen.path, seen.raw, seen.headers["Authorization"]) == (path, body, "Bearer k")
    assert "User-Agent" not in seen.headers
    assert (answer.status, answer.data) == (200, seen.response)
    assert answer.headers["x-ratelimit-remaining"] == "7"


@pytest.mark.parametrize("status", [307, 429, 500])
def test_a_failure_is_passed_on_and_not_retried(base, provider, status):
    headers = {"Retry-After": "3", "Location": f"{provider.url}/v1/messages"}
    provider.script(Failure(status, "Not now.", headers))
    answer = post(f"{base}/v1/messages", HELLO)
    (seen,) = provider.requests
    assert (answer.status, answer.data) == (status, seen.response)
    assert answer.headers["Retry-After"] == "3"


def test_a_reply_streams_before_it_is_complete(base, provider):
    rest = threading.Event()
    provider.script(Reply("Hi.", stall=rest))
    connection = start_request(f"{base}/v1/messages", HELLO | {"stream": True})
    response = connection.getresponse()
    assert response.readline() == b"event: message_start\n"
    rest.set()
    assert b"message_stop" in response.read()
    connection.close()


@pytest.mark.parametrize("gate", ["hold", "stall"])
def test_hanging_up_cancels_the_upstream_request(base, provider, gate):
    provider.script(Reply("Hi.", **{gate: threading.Event()}))
    connection = start_request(f"{base}/v1/messages", HELLO | {"stream": True})
    seen = provider.wait_for(1)
    connection.close()
    assert seen.hung_up.wait(PATIENCE)


def test_other_paths_go_below_the_upstreams_own(gateway, provider):
    base = gateway.route(f"{provider.url}/team%20a/?version=2")
    assert answer_of(start_request(f"{base}/v1/models?x=1", None, method="GET")).status == 200
    assert provider.other_requests[0].path == "/team%20a/v1/models?version=2&x=1"


def test_a_websocket_is_declined(base, provider):
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket"}
    assert answer_of(start_request(f"{base}/v1/responses", None, upgrade, "GET")).status == 426
    assert not provider.other_requests


def test_an_upstream_that_is_down_is_named(gateway):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        upstream = f"http://127.0.0.1:{not_listening.getsockname()[1]}"
        answer = post(gateway.route(f"{upstream}?key=private") + "/v1/messages", HELLO)
    assert (answer.status, answer.json["type"]) == (502, "error")
    assert upstream in answer.error
    assert "private" not in json.dumps(answer.json)
