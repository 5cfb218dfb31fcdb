"""How costs grow: with other work in flight, with the file's size, and over a long session."""

from statistics import median

from benchmark.contexts import MEGABYTE, SHAPES, make_context
from benchmark.report import milliseconds, row, table, timed
from benchmark.servers import opened
from ctxls.analysis.checker import check
from ctxls.analysis.trim_plan import plan_trim
from ctxls.core.format import Side
from ctxls.workspace.live_file import LiveFile
from support.files import read, replaced

DOCUMENTS = ("text", "structured")


def interference():
    table("Keystroke at 10 MB, during", "`context.txt`", "`CONTEXT.json`")
    features = ("codeLens", "foldingRange", "semanticTokens/full", "documentSymbol")
    samples = {name: ([], []) for name in (*features, "a save with a merge")}
    for column, name in enumerate(DOCUMENTS):
        context = make_context(name, 10 * MEGABYTE)
        with opened("ctxls", context) as document:
            for feature in features * 10:
                params = {"textDocument": {"uri": document.uri}}
                number = document.wire.ask(f"textDocument/{feature}", params)
                samples[feature][column].extend(document.keystroke() for _ in range(2))
                assert document.wire.answer(number)["result"]
            for step in range(10):
                document.reword(step)
                context.append(f"Step {step}.")
                number = document.ask_to_save()
                samples["a save with a merge"][column].extend(
                    document.keystroke() for _ in range(2)
                )
                assert document.wire.answer(number)["result"]["status"] == "merged"
    for name, columns in samples.items():
        row(name, *map(milliseconds, columns))


def native_keystrokes():
    table("Edit to diagnostics", "1 MB", "10 MB")
    cells = []
    for megabytes in (1, 10):
        with opened("ctxls", make_context("native", megabytes * MEGABYTE)) as document:
            cells.append(milliseconds([document.keystroke() for _ in range(100)]))
    row("`context.txt` with a dialect", *cells)


def typical(work):
    return median(timed(work) for _ in range(3))


def merge_cost(snapshot, base, mine, theirs):
    def merge():
        texts = map(snapshot.format.parse, (base, mine, theirs))
        assert not snapshot.format.merge(*texts, snapshot.facts, Side.MINE).conflicts

    return typical(merge)


def costs(context):
    """In the merge, one side has reworded two turns and the other has appended one."""

    def open_it():
        live = LiveFile(context.path)
        snapshot = live.snapshot(live.inspect())
        assert not check(snapshot).errors
        return snapshot

    snapshot, base = open_it(), read(context.path)
    mine = replaced(replaced(base, "8080", "9090"), "Running", "Ran")
    context.append("One more step.")
    theirs = read(context.path)

    def trim():
        assert plan_trim(snapshot, snapshot.tokens // 2, "outputs/").fits

    return [typical(open_it), merge_cost(snapshot, base, mine, theirs), typical(trim)]


def merge_inside_one_text(context):
    def reworded(text, fraction):
        start = text.index("retrying", int(len(text) * fraction))
        return f"{text[:start]}at {fraction} {text[start:]}"

    live = LiveFile(context.path)
    snapshot, base = live.snapshot(live.inspect()), read(context.path)
    return merge_cost(snapshot, base, reworded(reworded(base, 0.25), 0.75), reworded(base, 0.5))


def rise(small, large):
    return f"{small * 1000:.0f} to {large * 1000:.0f} ms"


def scaling():
    table("1 MB to 10 MB", "Open and check", "Parse and merge", "Plan a trim")
    for name in DOCUMENTS:
        for shape in SHAPES:
            small, large = (costs(make_context(name, n * MEGABYTE, shape)) for n in (1, 10))
            row(f"{name}, {shape}", *map(rise, small, large))
        logs = (make_context(name, n * MEGABYTE, "repetitive log") for n in (1, 10))
        row(f"{name}, both sides edit the log", "", rise(*map(merge_inside_one_text, logs)), "")


def endurance():
    table("Memory, 1 MB", "Warm", "After 10,000 edits", "And 1,000 appends")
    for name in DOCUMENTS:
        context = make_context(name, MEGABYTE)
        with opened("ctxls", context) as document:
            memory = []
            for edits, appends in ((200, 20), (10_000, 0), (0, 1000)):
                for _ in range(edits):
                    document.keystroke()
                for step in range(appends):
                    context.append(f"Step {step}.")
                revision = context.session.status().revision
                if appends:
                    document.wire.status(lambda status, last=revision: status["revision"] == last)
                memory.append(f"{document.megabytes():.0f} MB")
        row(name, *memory)
