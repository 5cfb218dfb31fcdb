"""Whom the gateway serves, and how it reaches a provider."""

import os
import signal
import socket
import ssl
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest

from ctxls.gateway import admission
from ctxls.gateway.peers import user_of
from support.commands import ctxls
from support.gateway import gateway_in_thread, gateway_process, post
from support.provider import Provider

HELLO = {"model": "m", "max_tokens": 9, "messages": [{"role": "user", "content": "Hello."}]}


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://page.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Host": "page.example"},
        {"Host": "127.0.0.1.page.example"},
    ],
)
def test_a_browser_is_refused(base, provider, headers):
    assert post(f"{base}/v1/messages", HELLO, headers).status == 403
    assert not provider.requests


def test_the_port_alone_admits_nobody(base, provider):
    origin = base.rpartition("/")[0]
    for guess in (origin, f"{origin}/{'0' * 32}"):
        assert post(f"{guess}/v1/messages", HELLO).status == 403
    assert not provider.requests


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux tells a connection's owner.")
def test_another_user_is_refused_even_with_the_url(base, provider, monkeypatch):
    with socket.create_connection(("127.0.0.1", urlsplit(base).port)) as ours:
        assert user_of(ours.getsockname(), ours.getpeername()) == os.geteuid()
    monkeypatch.setattr(admission, "user_of", lambda *ends: os.geteuid() + 1)
    assert post(f"{base}/v1/messages", HELLO).status == 403
    assert not provider.requests


def test_a_fixed_port_keeps_its_url_and_cannot_be_taken_twice(provider):
    with gateway_in_thread() as first:
        port = urlsplit(first.route(provider.url)).port
        taken = ctxls("gateway", "--upstream", provider.url, "--port", port)
    assert (taken.status, taken.out) == (2, "")
    assert f"port {port}: address already in use." in taken.err
    urls = set()
    for _ in range(2):
        with gateway_in_thread(port=port) as gateway:
            urls.add(gateway.route(provider.url))
    assert len(urls) == 1


@pytest.mark.parametrize("upstream", ["provider.example", "ftp://x", "http://me:private@x", ""])
def test_a_bad_upstream_is_explained(upstream):
    ran = ctxls("gateway", "--upstream", upstream)
    assert (ran.status, ran.out) == (2, "")
    assert "upstream" in ran.err
    assert "private" not in ran.err


def test_the_command_listens_on_loopback_and_keeps_no_credential(provider):
    key = "dummy-credential-4711"
    with gateway_process(f"{provider.url}?key={key}") as process:
        (listener,) = psutil.Process(process.pid).net_connections()
        assert listener.laddr.ip == "127.0.0.1"
        url = f"{process.url}/v1/messages?token={key}"
        assert post(url, HELLO, {"x-api-key": key, "Authorization": key}).status == 200
        with socket.create_connection(listener.laddr) as raw:
            raw.sendall(f"POST / HTTP/1.1\r\nBad Header {key}\r\n\r\n".encode())
            assert b" 400 " in raw.recv(100)
        process.send_signal(signal.SIGINT)
        assert (process.communicate(), process.returncode) == (("", ""), 0)
    assert provider.requests[0].headers["x-api-key"] == key
    stored = [path for path in Path(os.environ["CTXLS_STATE_DIR"]).rglob("*") if path.is_file()]
    assert stored
    assert not [path for path in stored if key.encode() in path.read_bytes()]


def test_the_proxy_variables_are_honoured(gateway, provider, monkeypatch):
    with Provider() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        post(gateway.route(f"{provider.url}/a") + "/v1/messages", HELLO)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        post(gateway.route(f"{provider.url}/b") + "/v1/messages", HELLO)
    assert [seen.path for seen in proxy.requests] == [f"{provider.url}/a/v1/messages"]
    assert [seen.path for seen in provider.requests] == ["/b/v1/messages"]


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"])
def test_tls_is_verified_against_the_certificates_given(gateway, tmp_path, monkeypatch, variable):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run([*command.split(), *names], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    secure = Provider()
    secure._server.socket = context.wrap_socket(secure._server.socket, server_side=True)
    with secure:
        upstream = secure.url.replace("http:", "https:")
        refused = post(gateway.route(f"{upstream}/a") + "/v1/messages", HELLO)
        assert (refused.status, secure.requests) == (502, [])
        assert "certificate" in refused.error
        monkeypatch.setenv(variable, str(certificate))
        assert post(gateway.route(f"{upstream}/b") + "/v1/messages", HELLO).status == 200
