"""Saved conversations: listing many beside cozempic, and opening a large one."""

import os
import shutil
import subprocess
import sys
import tempfile
from itertools import count
from pathlib import Path
from statistics import median
from time import perf_counter

from benchmark.contexts import MEGABYTE
from benchmark.report import compare, row, table
from support.transcripts import ClaudeTranscript

CTXLS = [sys.executable, "-m", "ctxls"]
# Left to itself, cozempic reports its use, updates itself and installs hooks.
QUIET = {
    f"COZEMPIC_NO_{each}": "1" for each in ("TELEMETRY", "AUTO_UPDATE", "AUTO_INIT", "GLOBAL_INIT")
}


def conversation(project, size, compacts_every=None):
    """About half of a transcript is its outputs, since each is stored twice."""
    saved = ClaudeTranscript(project, root=project / "claude")
    for step in count():
        lines = (
            f"src/part_{step}.py:{line}: assert total({line}) == {step}" for line in range(100)
        )
        saved.prompt(f"Mend part {step}.").call(f"grep total {step}", "\n".join(lines))
        saved.reply(
            f"Part {step} is mended.", tokens=9000 + 1200 * (step % (compacts_every or 10**9))
        )
        if saved.path.stat().st_size >= size:
            break
        if compacts_every and (step + 1) % compacts_every == 0:
            saved.compaction(f"The parts up to {step} are mended.")
    return saved


def measured(command, project, state):
    """Seconds, peak megabytes and output."""
    places = {"CLAUDE_CONFIG_DIR": str(project / "claude"), "CTXLS_STATE_DIR": str(project / state)}
    start = perf_counter()
    with subprocess.Popen(
        command,
        cwd=project,
        env=os.environ | QUIET | places,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return perf_counter() - start, usage.ru_maxrss / 1024, output


def saved_listings():
    table("`list`", "ctxls", "Beside", "Ratio (target)")
    for size in (30_000, 400_000):
        project, samples = Path(tempfile.mkdtemp()), ([], [])
        for _ in range(500):
            conversation(project, size)
        for _ in range(9):
            for program, seconds in zip((CTXLS, ["cozempic"]), samples, strict=True):
                taken, _, output = measured([*program, "list"], project, "state")
                assert (
                    output.count(
                        "claude" if program is CTXLS else project.name[-4:].replace("_", "-")
                    )
                    >= 500
                )
                seconds.append(taken)
        compare(f"500 conversations of {size // 1000} kB", samples[:1], "cozempic", samples[1], 1.5)
        shutil.rmtree(project)


def saved_openings():
    table("Transcript", "`open`", "Peak memory", "`write-back`")
    shapes = [(size, 150) for size in (10, 100, 400)] + [(size, None) for size in (10, 100)]
    for megabytes, compacts_every in shapes:
        project = Path(tempfile.mkdtemp())
        conversation(project, megabytes * MEGABYTE, compacts_every)
        runs = [measured([*CTXLS, "open"], project, f"state-{number}") for number in range(3)]
        measured([*CTXLS, "cut", "2-3"], project, "state-0")
        writing = measured([*CTXLS, "write-back"], project, "state-0")[0]
        seconds, memory = (median(run[column] for run in runs) for column in (0, 1))
        name = f"{megabytes} MB, {'with compactions' if compacts_every else 'never compacted'}"
        row(name, f"{seconds:.1f} s", f"{memory:.0f} MB", f"{writing:.1f} s")
        shutil.rmtree(project)
