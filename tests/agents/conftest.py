import pytest

from support.agents import AGENTS, answer_side_request
from support.provider import Provider


@pytest.fixture
def provider():
    with Provider(responder=answer_side_request) as provider:
        yield provider
    assert provider.refusals == []


@pytest.fixture(params=AGENTS, ids=lambda kind: kind.name)
def agent(request, tmp_path, provider):
    return request.param(tmp_path, provider.url)
