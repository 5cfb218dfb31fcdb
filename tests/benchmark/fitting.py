"""What `--fit` saves, and what it costs."""

import json
import os
from itertools import pairwise, takewhile
from pathlib import Path

from benchmark.contexts import MEGABYTE
from benchmark.overheads import ask, in_anthropic, instant_provider, long_history, shown
from benchmark.report import milliseconds, row, table
from support.gateway import gateway_process, post
from support.messages import REAL_LOG, assistant, user
from support.provider import Provider

_PRICE_IF_CACHED, _PRICE_OTHERWISE = 0.1, 1.25


class _Recorder(Provider):
    """Refuses nothing, since a real log has unanswered calls. Keeps a digest of each message."""

    def receive(self, request):
        texts = [json.dumps(message, sort_keys=True) for message in request.messages]
        self.requests.append([(hash(text), len(text) / 4) for text in texts])


def _messages_of(log):
    rows = map(json.loads, Path(log).read_text("utf-8").splitlines())
    messages = [each["message"] for each in rows if each.get("type") == "message"]
    return in_anthropic([each for each in messages if each.get("content")])


def _replayed(messages, *options):
    """One request before each assistant message."""
    with _Recorder() as provider, gateway_process(provider.url, *options) as gateway:
        for end, message in enumerate(messages):
            if message["role"] == "assistant":
                body = {"model": "claude-opus-5-5", "messages": messages[:end]}
                data = json.dumps(body, separators=(",", ":")).encode()
                headers = {"x-ctxls-conversation": " ".join(["replay", *options])}
                answer = post(f"{gateway.url}/v1/messages", data, headers)
                assert answer.status == 200, answer.data
        return provider.requests


def _figures(requests):
    """The cost, the largest request in tokens, and the number of cache breaks."""
    cost = breaks = 0
    for last, request in pairwise([[], *requests]):
        pairs = zip(last, request, strict=False)
        shared = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
        cost += _PRICE_IF_CACHED * _tokens(request[:shared])
        cost += _PRICE_OTHERWISE * _tokens(request[shared:])
        breaks += shared < len(last)
    return cost, max(map(_tokens, requests)), breaks


def _tokens(messages):
    return sum(tokens for _, tokens in messages)


def fitted_replay():
    """CTXLS_BENCHMARK_LOG names another log in Pi's format."""
    log = Path(os.environ.get("CTXLS_BENCHMARK_LOG", REAL_LOG))
    if not log.exists():
        print(f"\n`fitted_replay` was skipped, since {log} does not exist.")
        return
    messages = _messages_of(log)
    table("Way", "Cost", "Largest request", "Cache breaks")
    whole_cost, whole_size, breaks = _figures(_replayed(messages))
    row("Untouched", "1", f"1 ({whole_size:,.0f} tokens)", str(breaks))
    cost, size, breaks = _figures(_replayed(messages, "--fit", "80k"))
    row(
        "`--fit 80k`",
        f"{cost / whole_cost:.2f}",
        f"{size / whole_size:.2f} ({size:,.0f} tokens)",
        str(breaks),
    )


def fittings():
    table("A request of 10 MB", "Until its reply")
    history = in_anthropic(long_history(10 * MEGABYTE))
    size = str(len(json.dumps(history)) // 4 + 5000)
    with (
        instant_provider() as direct,
        gateway_process(direct) as plain,
        gateway_process(direct, "--fit", size) as fitted,
    ):

        def step(base, name, messages, text):
            messages += in_anthropic([assistant("Done."), user(f"{text} {name}.")])
            seconds = ask(base, messages, name)
            shown(f"{name}.\n\n[[CTX_TURN")
            return seconds

        without, under, fitting, talks = [], [], [], ([*history], [*history])
        for number in range(23):
            without.append(step(plain.url, "plain", talks[0], f"Step {number}"))
            under.append(step(fitted.url, "under", talks[1], f"Step {number}"))
        for number in range(5):
            name, talk = f"fitted {number}", [*history]
            step(fitted.url, name, talk, "Start")
            fitting.append(step(fitted.url, name, talk, "word " * 8000))
        after = [step(fitted.url, name, talk, f"Step {number}") for number in range(23)]
    files = len(list(Path(os.environ["CTXLS_STATE_DIR"]).glob("outputs/*/*"))) // len(fitting)
    row("Without `--fit`", milliseconds(without[3:]))
    row("Under its size", milliseconds(under[3:]))
    row(f"With a fitting, which writes {files:,} files", milliseconds(fitting))
    row("After a fitting", milliseconds(after[3:]))
