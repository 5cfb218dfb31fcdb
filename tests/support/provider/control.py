"""Drives the provider over HTTP, for tests that are not in Python.

POST /control/script       a list of steps: texts, or objects with `text`, `calls` (each a `name`
                           and `arguments`), `thinking`, `input_tokens` and `hold`; or with the
                           `status` and `message` of a failure
POST /control/release      lets the first reply go that is scripted with `"hold": true`
POST /control/repeat       `words` and a `step`, which answers every request that has tools and
                           those words, until another step replaces it
POST /control/latest       `words`: the `count` of such requests, and the `text` of the last
GET  /control/requests/N   waits for the Nth request to a model, counted from 1
GET  /control/requests     all of them so far
"""

import threading
from collections import deque

from .exchange import Call, Failure, Reply
from .server import Handler


class ControlledHandler(Handler):
    gates = deque()  # noqa: RUF012 (one provider to a process)
    repeated = {}  # noqa: RUF012

    def respond(self, provider, request):
        match request.route.split("/")[1:]:
            case ["control", "script"]:
                provider.script(*map(self.step_from, request.body))
                self.send_json(200, {})
            case ["control", "release"]:
                self.gates.popleft().set()
                self.send_json(200, {})
            case ["control", "repeat"]:
                self.repeated[request.body["words"]] = request.body["step"]
                provider.responder = self.repeated_step
                self.send_json(200, {})
            case ["control", "latest"]:
                own = [each for each in provider.requests if is_about(each, request.body["words"])]
                self.send_json(200, {"count": len(own)} | (described(own[-1]) if own else {}))
            case ["control", "requests"]:
                self.send_json(200, [described(each) for each in provider.requests])
            case ["control", "requests", count]:
                self.send_json(200, described(provider.wait_for(int(count), timeout=180)))
            case _:
                super().respond(provider, request)

    def repeated_step(self, request):
        steps = (step for words, step in list(self.repeated.items()) if is_about(request, words))
        return next(map(self.step_from, steps), None)

    def step_from(self, fields):
        if isinstance(fields, str):
            return fields
        if "status" in fields:
            return Failure(**fields)
        gate = threading.Event() if fields.get("hold") else None
        if gate:
            self.gates.append(gate)
        calls = [Call(**call) for call in fields.get("calls", [])]
        return Reply(**fields | {"calls": calls, "hold": gate})


class UncheckedHandler(Handler):
    """Neither parses nor keeps a request, so that a benchmark times only what stands before it."""

    def respond(self, provider, request):
        if request.dialect is None:
            return super().respond(provider, request)
        request.body = {"model": "test-model", "input": [], "stream": True}
        api, reply = provider.apis[request.dialect], Reply("Done.")
        answer = api.answer(request, reply, len(request.raw) // 4)
        return self.send_stream(api.stream(request, answer), reply)


def is_about(request, words):
    """A request for a title has the prompt too, but no tools."""
    return bool(request.body.get("tools")) and words in request.text


def described(request):
    return {
        "path": request.path,
        "headers": {name.lower(): value for name, value in request.headers.items()},
        "text": request.text,
        "refusal": request.refusal and str(request.refusal),
    }
