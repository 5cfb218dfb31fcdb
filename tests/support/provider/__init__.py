"""A strict model provider on loopback: Anthropic's and Gemini's APIs, and both of OpenAI's.

It refuses what the real providers refuse, in their words, and otherwise gives scripted replies.
It never imports ctxls, so that one mistake cannot be made on both sides of a test.

    with Provider() as provider:
        provider.script(Reply(thinking="Hm.", calls=[Call("bash", {"command": "ls"})]), "Done.")
        ...  # Point a client at provider.url, or at provider.url + "/v1" for OpenAI's.
        assert not provider.refusals
        assert len(provider.requests[-1].messages) == 3

`python -m support.provider`, run in `tests/`, serves other languages: see `control.py`.
"""

from .exchange import Call, Failure, RefusalError, Reply, Request
from .server import Provider

__all__ = ["Call", "Failure", "Provider", "RefusalError", "Reply", "Request"]
