"""What the engine and the gateway add to a request."""

import json
import os
import socket
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median

import psutil

from benchmark.contexts import MEGABYTE
from benchmark.report import milliseconds, row, table, timed
from benchmark.targets import plain_save
from ctxls.dialects.table import DIALECTS
from ctxls.engine import Session
from dialects.simulation import translated
from support.chat import live_files
from support.commands import ctxls
from support.files import guarded_edit, read
from support.gateway import eventually, gateway_process, post
from support.messages import assistant, coding_conversation, exchange, user

TESTS = Path(__file__).parents[1]


def in_anthropic(messages):
    return translated(messages, DIALECTS["pi"], DIALECTS["anthropic"])


def long_history(size):
    return [user("Use port 8080."), *coding_conversation(size)[1:]]


def syncs():
    table("Add one exchange", "Boundary", "Floor", "Ratio", "The ledger grows by")
    history = in_anthropic(long_history(11 * MEGABYTE))
    session = Session.create(tempfile.mkdtemp(), dialect="anthropic", messages=history)
    assert guarded_edit(session.path, "8080", "9090").succeeded
    session.sync(history)
    ledger, data = session.path.with_name("ctxls-ledger.sqlite3"), session.path.read_bytes()
    copy = Path(tempfile.mkdtemp(), "copy")
    before, ours, floor = ledger.stat().st_size, [], []
    for step in range(30):
        history += in_anthropic(exchange(f"new_{step}", f"Output {step}."))
        ours.append(timed(partial(session.sync, history)))
        floor.append(timed(partial(json.dumps, history)) + timed(partial(plain_save, copy, data)))
    ratio, growth = median(ours) / median(floor), (ledger.stat().st_size - before) / len(ours)
    verdict = f"{ratio:.2g} (≤ 2: {'met' if ratio <= 2 else '**missed**'})"
    row(
        "`sync`, 10 MB", milliseconds(ours), milliseconds(floor), verdict, f"{growth / 1000:.1f} kB"
    )
    for name, kind in {
        "text": {},
        "structured": {"document": "structured"},
        "native": {"dialect": "pi"},
    }.items():
        row(f"{name}, 20,000 messages", milliseconds(_boundaries(kind)), "", "", "")


def _boundaries(kind):
    history = [m for n in range(10_000) for m in exchange(f"c{n}", f"Line {n}.\n" * 20)]
    session = Session.create(tempfile.mkdtemp(), messages=history, **kind)

    def boundary(new):
        history.extend(new)
        if session.dialect:
            return session.sync(history)
        session.append(*new)
        return session.next_request()

    boundary([])
    return [timed(lambda n=n: boundary(exchange(f"new_{n}", "Done."))) for n in range(10)]


@contextmanager
def started(command, **options):
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options
    ) as child:
        try:
            yield child
        finally:
            child.kill()


@contextmanager
def instant_provider():
    with started([sys.executable, "-m", "support.provider", "--unchecked"], cwd=TESTS) as child:
        yield child.stdout.readline().decode().strip()


@contextmanager
def claude_tap(upstream):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = ["--tap-no-launch", "--tap-no-live", "--tap-no-open", "--tap-host", "127.0.0.1"]
    command = ["claude-tap", *options, "--tap-port", str(port), "--tap-target", upstream]
    home = tempfile.mkdtemp()
    environment = {"PATH": os.environ["PATH"], "HOME": home}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=home, env=environment, **quiet) as child:
        try:
            eventually(lambda: socket.socket().connect_ex(("127.0.0.1", port)) == 0)
            yield f"http://127.0.0.1:{port}"
        finally:
            child.kill()


def ask(base, history, name):
    body = json.dumps({"model": "m", "stream": True, "messages": history}).encode()
    headers = {"x-ctxls-conversation": name} if name else {}
    return timed(lambda: _succeed(post(f"{base}/v1/messages", body, headers)))


def _succeed(answer):
    assert answer.status == 200, answer.data


def shown(text):
    def ends_so(path):
        with path.open("rb") as file:
            file.seek(max(path.stat().st_size - 200, 0))
            return text.encode() in file.read()

    return eventually(lambda: next(filter(ends_so, live_files()), None))


def gateways():
    table("Added to a request", "ctxls", "claude-tap", "Ratio", "Until the file shows the reply")
    with ExitStack() as stack:
        direct = stack.enter_context(instant_provider())
        bases = [stack.enter_context(gateway_process(direct)).url]
        bases += [stack.enter_context(claude_tap(direct)), direct]
        for megabytes in (1, 10):
            history, name = in_anthropic(long_history(megabytes * MEGABYTE)), f"{megabytes} MB"
            samples, storing = [[], [], []], []
            for step in range(23):
                history += in_anthropic([assistant("Done."), user(f"{name}, step {step}.")])
                for base, seconds in zip(bases, samples, strict=True):
                    seconds.append(ask(base, history, name))
                    if base is bases[0]:
                        ending = f"{name}, step {step}.\n\n[[CTX_TURN"
                        storing.append(timed(lambda ending=ending: shown(ending)))
                if step == 0:
                    assert guarded_edit(shown(ending), "8080", "9090").succeeded
            ours, theirs = ([t - median(samples[2]) for t in each[3:]] for each in samples[:2])
            ratio = median(ours) / median(theirs)
            verdict = f"{ratio:.2g} (≤ 1: {'met' if ratio <= 1 else '**missed**'})"
            row(name, milliseconds(ours), milliseconds(theirs), verdict, milliseconds(storing[3:]))


def gateway_endurance():
    table("20 conversations at once", "Memory", "Descriptors")
    with instant_provider() as direct:
        starts = []
        for _ in range(5):
            with ExitStack() as stack:
                starts.append(timed(lambda: stack.enter_context(gateway_process(direct))))
        with gateway_process(direct) as gateway, ThreadPoolExecutor(20) as pool:
            process, opening = psutil.Process(gateway.pid), in_anthropic(long_history(50_000))
            histories, steps = {f"talk {n}": [*opening] for n in range(20)}, count()

            def converse(name):
                for _ in range(25):
                    said = f"{name}, step {next(steps)}."
                    histories[name] += in_anthropic([assistant("Done."), user(said)])
                    ask(gateway.url, histories[name], name)
                shown(f"{said}\n\n[[CTX_TURN")

            for total in (500, 1000, 1500):
                list(pool.map(converse, histories))
                memory = f"{process.memory_info().rss / MEGABYTE:.0f} MB"
                row(f"After {total:,} requests", memory, str(process.num_fds()))
    print(f"\nThe gateway is ready to serve after {milliseconds(starts)}.")


def repairs():
    table("1 MB to 10 MB", "`redact --purge`", "`trim --deep` to a third")
    for name, kind in {"text": {}, "native": {"dialect": "pi"}}.items():
        seconds = []
        for megabytes in (1, 10):
            history = [*long_history(megabytes * MEGABYTE), user("Go on.")]
            path = Session.create(tempfile.mkdtemp(), messages=history, **kind).path
            purge = timed(lambda path=path: ctxls("redact", path, "--purge", input="retry cache"))
            assert "retry cache" not in read(path)
            options = ("--to", "33%", "--deep", "--best-effort")
            seconds.append((purge, timed(lambda path=path, o=options: ctxls("trim", path, *o))))
        row(name, *(f"{small:.1f} to {large:.1f} s" for small, large in zip(*seconds, strict=True)))
