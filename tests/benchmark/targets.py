"""The measures that have a target. Rivals take turns, so that they share the machine's noise."""

import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cache
from statistics import median
from time import perf_counter, time_ns

from benchmark.contexts import MEGABYTE, Context, make_context
from benchmark.report import compare, milliseconds, row, table, timed
from benchmark.servers import opened
from ctxls.engine import Session


def both(size):
    return [make_context(document, size) for document in ("text", "structured")]


def keystrokes():
    for megabytes, most in ((1, 1 / 3), (10, 1 / 20)):
        text, structured = both(megabytes * MEGABYTE)
        pairs = [("ctxls", text), ("ctxls", structured), ("JSON", structured), ("empty", text)]
        with ExitStack() as stack:
            servers = [stack.enter_context(opened(*pair)) for pair in pairs]
            samples = [[] for _ in servers]
            for _ in range(5):
                for server, seconds in zip(servers, samples, strict=True):
                    seconds += [server.keystroke() for _ in range(20)]
            memory = [server.megabytes() for server in servers]
        compare(f"Edit to diagnostics, {megabytes} MB", samples[:2], "JSON", samples[2], most)
    verdict = "met" if max(memory[:2]) < memory[2] else "**missed**"
    ratios = ", ".join(f"{each / memory[2]:.2g}" for each in memory[:2])
    cells = [f"{each:.0f} MB" for each in memory]
    row("Memory, 10 MB open", *cells[:2], f"JSON: {cells[2]}", f"{ratios} (< 1: {verdict})")


def starts():
    def start(server, context):
        with opened(server, context) as document:
            return document.seconds_to_start

    def check(context):
        command = [sys.executable, "-m", "ctxls", "check", context.path]
        return timed(lambda: subprocess.run(command, check=True, capture_output=True))

    contexts = both(MEGABYTE)
    rounds = [
        [start("empty", contexts[0]), *(start("ctxls", c) for c in contexts), *map(check, contexts)]
        for _ in range(15)
    ]
    empty, *ours = zip(*rounds, strict=True)
    compare("Start to first diagnostics, 1 MB", ours[:2], "empty", empty, 1.5)
    compare("`ctxls check`, 1 MB", ours[2:], "empty's start", empty, 1)


def plain_save(path, data):
    temporary = path.with_name("plain.new")
    with temporary.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    temporary.replace(path.with_name("plain"))


def saves():
    ours, plain = [], []
    for context in both(10 * MEGABYTE):
        ours.append([])
        data = context.path.read_bytes()
        with opened("ctxls", context) as document:
            for number in range(20):
                document.reword(number)
                context.append(f"Step {number}.")
                revision = context.session.status().revision
                document.wire.status(lambda status, wanted=revision: status["revision"] == wanted)
                start = perf_counter()
                result = document.wire.answer(document.ask_to_save())["result"]
                ours[-1].append(perf_counter() - start)
                assert result["status"] == "merged", result
                context.session.next_request()
                plain.append(timed(lambda c=context, d=data: plain_save(c.path, d)))
    compare("Guarded save with a merge, 10 MB", ours, "plain write", plain, 10)


@cache
def resumed(path, document):
    return Context(Session.open(path.parents[1]), document)


def append(path, document, number):
    resumed(path, document).append(f"Step {number}.")


def statuses():
    for megabytes in (1, 10):
        samples = []
        for context in both(megabytes * MEGABYTE):
            samples.append([])
            with opened("ctxls", context) as document, ProcessPoolExecutor(1) as agent:
                revision = document.wire.status()["revision"]
                for number in range(40):
                    appended = agent.submit(append, context.path, context.document, number)
                    status = document.wire.status(lambda s, old=revision: s["revision"] > old)
                    # The rename that publishes the file sets its ctime.
                    samples[-1].append((time_ns() - context.path.stat().st_ctime_ns) / 1e9)
                    appended.result()
                    revision = status["revision"]
        verdict = "met" if max(map(median, samples)) < 0.1 else "**missed**"
        cells = map(milliseconds, samples)
        row(f"Append to `ctxls/status`, {megabytes} MB", *cells, "", f"< 100 ms: {verdict}")


def heading():
    table("Measure", "`context.txt`", "`CONTEXT.json`", "Beside", "Ratios (target)")
