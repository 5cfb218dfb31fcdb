"""Reading and repairing a conversation by task, in the terminal."""

import json

import pytest

from support.commands import ctxls
from support.messages import assistant
from support.tasks import KINDS, Talk, tool_use


@pytest.fixture(params=KINDS)
def talk(request, tmp_path):
    return Talk(tmp_path / "talk", request.param)


def test_each_prompt_heads_a_task_and_no_reminder_does(talk):
    found = ctxls("map", talk.path, "--format", "json").json
    assert [(t["number"], t["title"], t["touched"]) for t in found["tasks"]] == [
        (0, "Before the first prompt", ""),
        (1, "Why is the chart cut off?", "read chart.py"),
        (2, "Mend the axis.", "changed axis.py, chart.py"),
        (3, "Now the legend.", ""),
    ]
    assert sum(task["entryCount"] for task in found["tasks"]) == len(found["entries"])
    assert "Mend the axis. · changed axis.py, chart.py" in ctxls("map", talk.path, "--tasks").out


def test_show_names_each_turn_and_reads_its_arguments(talk):
    shown = ctxls("show", talk.path, "--task", "2").out
    label = "unit u4" if talk.path.suffix == ".json" else "turn 6"
    assert f"── {label} · user ──\n    Mend the axis.\n" in shown
    assert "[call] bash\n      $ pytest -q\n" in shown
    assert '[call] write: tides/axis.py\n      │ def top(heights):\n      │     """In' in shown
    assert "cut off" not in shown
    changes = ctxls("show", talk.path, "--task", "2", "--changes").out
    assert "[call] edit: tides/chart.py\n      @@\n      -3.5\n      +top()\n" in changes
    assert "Edited." in changes
    assert "pytest" not in changes


def test_a_task_is_replaced_by_a_note(talk):
    assert ctxls("cut", talk.path, "--task", "2", "--note", "The axis is mended.").status == 0
    sent = json.dumps(talk.request())
    assert [words in sent for words in ("too short", "is mended", "the legend")] == [True] * 3
    assert [words in sent for words in ("Mend the", "pytest", "All pass")] == [False] * 3


def test_a_task_is_trimmed_and_the_others_stay(talk):
    assert ctxls("trim", talk.path, "--task", "2").status == 0
    sent = json.dumps(talk.request())
    assert "pytest: step 100" not in sent
    assert "chart: step 100" in sent
    assert "Nothing there" in ctxls("trim", talk.path, "--task", "2").err


@pytest.mark.parametrize("words", [["--task", "4"], ["--task", "2-1"], ["--task", "x"], []])
def test_a_task_that_is_not_there_changes_nothing(tmp_path, words):
    talk = Talk(tmp_path / "talk", "native")
    before = talk.path.read_bytes()
    assert ctxls("cut", talk.path, *words).status == 2
    assert talk.path.read_bytes() == before


def test_revisions_and_deleted_turns_say_what_they_are_about(talk):
    def latest():
        return ctxls("log", talk.path, "--format", "json").json["revisions"][0]["about"]

    talk.request(*tool_use("c5", "bash", "2 failed", command="ruff check"))
    assert latest() == "bash: ruff check"
    talk.request(assistant("Two fail."), {"role": "user", "content": "Go on."})
    assert latest() == "Go on."
    is_structured = talk.path.suffix == ".json"
    text = talk.path.read_bytes().replace(b"pytest: step 7 ", b"pytest: stage 7 ")
    talk.path.write_bytes(text)
    talk.request()
    changed = "unit u8: bash" if is_structured else "turn 13: result of bash"
    assert latest() == f"changed {changed}: pytest -q"
    ctxls("cut", talk.path, "--task", "1")
    talk.request()
    assert latest().startswith("deleted " + ("unit u1" if is_structured else "turn 2"))
    assert "read: tides/chart.py" in ctxls("bring-back", talk.path).out
