"""The demo's conversation: an agent mends a chart, and floods its context with a test run."""

from collections.abc import Iterator

from ctxls.dialects.pi_messages import Message, call_block, image_block, result_message, text_block
from ctxls.workspace.demo.pictures import tide_chart

_SOURCE = """\
AXIS_TOP_METRES = 3.5


def y_position(height, plot_height):
    return plot_height * (1 - min(height, AXIS_TOP_METRES) / AXIS_TOP_METRES)"""
_PORTS = ("oban", "dover", "cardiff", "whitby", "lerwick", "belfast", "newlyn", "leith")


def exchanges() -> Iterator[list[Message]]:
    complaint = "The tide chart cuts off every high tide. Please fix it and keep the public API."
    yield [_said("user", complaint, _image(top_of_axis=3.5))]
    yield _tool("I'll check how the axis is scaled.", "read", {"path": "tides/chart.py"}, _SOURCE)
    yield [_said("assistant", "The axis stops at 3.5 m, and spring tides reach 4.5 m.")]
    yield [_said("user", "Take the top of the axis from the data, and run the whole suite.")]
    change = {"path": "tides/chart.py", "old": "AXIS_TOP_METRES", "new": "axis_top(heights)"}
    yield _tool(
        "I'll round the highest tide up to a whole metre.", "edit", change, "Edited 3 places."
    )
    yield _tool("Now the tests.", "bash", {"command": "pytest -v"}, suite_output())
    page = {"url": "http://localhost:8000/ports/oban"}
    yield _tool("All green. I'll look at the page too.", "screenshot", page, "360 x 160", _image(5))
    yield [
        _said("assistant", "The peaks now fit under a 5 m axis. `draw_chart` keeps its signature.")
    ]
    yield [_said("user", "Good. Next, mark the time of each high tide on the chart.")]


def _image(top_of_axis: float) -> Message:
    return image_block("image/png", tide_chart(top_of_axis))


def _said(role: str, text: str, *more: Message) -> Message:
    return {"role": role, "content": [text_block(text), *more]}


def _tool(remark: str, name: str, arguments: Message, output: str, *more: Message) -> list[Message]:
    call = call_block(f"call_{name}", name, arguments)
    return [_said("assistant", remark, call), result_message(call, [text_block(output), *more])]


def suite_output() -> str:
    cases = [
        (port, month, day) for port in _PORTS for month in range(1, 11) for day in range(1, 26)
    ]
    lines = [
        f"tests/test_chart.py::test_peaks_are_visible[{port}-2025-{month:02}-{day:02}] PASSED "
        f"[{100 * number // len(cases):3}%]"
        for number, (port, month, day) in enumerate(cases, 1)
    ]
    return "\n".join(
        [f"collected {len(cases)} items", "", *lines, "", f"{len(cases)} passed in 41.20s"]
    )
