import os

import pytest

from support.gateway import gateway_in_thread
from support.provider import Provider


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture
def provider():
    with Provider() as provider:
        yield provider


@pytest.fixture
def gateway():
    with gateway_in_thread() as gateway:
        yield gateway


@pytest.fixture
def base(gateway, provider):
    return gateway.route(provider.url)
