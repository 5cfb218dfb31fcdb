"""The provider's HTTP side, its script and its record of requests."""

import json
import select
import socket
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .anthropic_api import Messages
from .chat_api import ChatCompletions, openai_error
from .exchange import Failure, RefusalError, Reply, Request
from .gemini_api import GenerateContent
from .responses_api import Responses


class Provider:
    """Serves on a thread from `with` to its end.

    An accepted request gets what `responder(request)` returns, unless that is None; else the next
    step of the script; else "Done.". A step is a text, a `Reply`, a `Failure`, or a function of the
    request that returns one of these. A function runs while the client waits, so it can edit a file
    in the middle of a turn.
    """

    def __init__(self, *, responder=lambda request: None, port=0, handler=None):
        self.responder = responder
        self.requests = []  # Those to a model, refused or not.
        self.other_requests = []
        self.rules = []  # A test's own. Each takes a request, and may raise `RefusalError`.
        self.apis = {
            "anthropic": Messages(),
            "gemini": GenerateContent(),
            "openai-chat": ChatCompletions(),
            "openai-responses": Responses(),
        }
        self.is_closed = False
        self._steps = deque()
        self._errors = []
        self._arrival = threading.Condition()
        self._server = Server(("127.0.0.1", port), handler or Handler)
        self._server.provider = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.is_closed = True
        self._server.shutdown()
        self._server.server_close()
        if self._errors:
            raise self._errors[0]

    def script(self, *steps):
        self._steps.extend(steps)

    @property
    def refusals(self):
        return [request.refusal for request in self.requests if request.refusal]

    def wait_for(self, count, timeout=60):
        """Waits until `count` requests to a model have arrived, and returns the last of them."""
        with self._arrival:
            if not self._arrival.wait_for(lambda: len(self.requests) >= count, timeout):
                raise TimeoutError(f"Only {len(self.requests)} of {count} requests arrived.")
            return self.requests[count - 1]

    def receive(self, request):
        try:
            for rule in [*self.rules, self.apis[request.dialect].check]:
                rule(request)
        except RefusalError as refusal:
            request.refusal = refusal
        except (ValueError, LookupError, TypeError, AttributeError, OSError) as error:
            request.refusal = RefusalError("malformed", f"The request is not valid: {error!r}")
        with self._arrival:
            self.requests.append(request)
            self._arrival.notify_all()

    def reply_to(self, request):
        try:
            step = self.responder(request) or (self._steps.popleft() if self._steps else "Done.")
            step = step(request) if callable(step) else step
        except Exception as error:  # Raised again in the test's own thread, by `__exit__`.
            self._errors.append(error)
            return Failure(400, f"The test's script failed: {error!r}")
        return Reply(step) if isinstance(step, str) else step


class Server(ThreadingHTTPServer):
    request_queue_size = 128


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.exchange = None
        try:
            super().handle()
        except ConnectionError:
            if self.exchange:
                self.exchange.hung_up.set()

    def serve(self):
        self.exchange = Request(self.command, self.path, self.headers, self.read_body())
        self.respond(self.server.provider, self.exchange)
        self.exchange = None

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = serve  # noqa: N815

    def respond(self, provider, request):
        if request.dialect is None:
            provider.other_requests.append(request)
            if "upgrade" in request.headers:
                return self.send_json(426, openai_error(426, "WebSockets are not served."))
            if request.route.endswith("/models"):
                return self.send_json(200, {"object": "list", "data": [], "models": []})
            return self.send_json(404, openai_error(404, f"Invalid URL ({request.route})"))
        provider.receive(request)
        api = provider.apis[request.dialect]
        if refusal := request.refusal:
            if refusal.status == 200:
                return self.send_stream(api.failed_stream(refusal), Reply())
            error = api.error(refusal.status, refusal.message, refusal.param)
            return self.send_json(refusal.status, error)
        estimate = len(request.text) // 4
        if request.route.endswith("/count_tokens"):
            return self.send_json(200, {"input_tokens": estimate})
        if request.route.endswith(":countTokens"):
            return self.send_json(200, {"totalTokens": estimate})
        reply = provider.reply_to(request)
        if isinstance(reply, Failure):
            error = api.error(reply.status, reply.message)
            return self.send_json(reply.status, error, reply.headers)
        self.wait_until(reply.hold)
        answer = api.answer(request, reply, reply.input_tokens or estimate)
        if request.body.get("stream") or request.route.endswith(":streamGenerateContent"):
            return self.send_stream(api.stream(request, answer), reply)
        return self.send_json(200, answer, reply.headers)

    def read_body(self):
        if self.headers.get("transfer-encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("content-length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def wait_until(self, gate):
        while gate and not gate.wait(0.01):
            is_readable = select.select([self.connection], [], [], 0)[0]
            has_left = is_readable and not self.connection.recv(1, socket.MSG_PEEK)
            if has_left or self.server.provider.is_closed:
                raise ConnectionAbortedError

    def send_head(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def send_json(self, status, value, headers=None):
        data = self.exchange.response = json.dumps(value).encode()
        framing = {"Content-Type": "application/json", "Content-Length": len(data)}
        self.send_head(status, framing | (headers or {}))
        if self.command != "HEAD":
            self.wfile.write(data)

    def send_stream(self, events, reply):
        framing = {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"}
        self.send_head(200, framing | reply.headers)
        for data in events:
            self.exchange.response += data
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
            self.wait_until(reply.stall)
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, format, *arguments):
        pass
