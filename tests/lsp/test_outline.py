"""A long conversation as an editor shows it: by task, and with arguments that can be read."""

import json

import pytest
from pygls.exceptions import JsonRpcException

from support.editor import running_editor
from support.files import read
from support.messages import assistant, user
from support.tasks import SOURCE, Talk, tool_use

pytestmark = pytest.mark.slow


@pytest.fixture
async def editor():
    settings = {"editorCommands": True, "taskCommands": True, "opensArguments": True}
    async with running_editor(**settings) as editor:
        yield editor


async def open_talk(editor, folder, kind="native"):
    talk = Talk(folder / kind, kind)
    tab = editor.open(talk.path)
    await tab.status(state="accepted")
    return talk, tab


def line_of(tab, words):
    return tab.range_of(words)["start"]["line"]


async def test_symbols_folds_and_lenses_follow_the_tasks(editor, tmp_path):
    for kind in ("native", "text"):
        _, tab = await open_talk(editor, tmp_path, kind)
        _, first, second, _ = await tab.ask("documentSymbol")
        assert (first["name"], second["name"]) == (
            "1. Why is the chart cut off?",
            "2. Mend the axis.",
        )
        assert second["detail"].startswith("9 turns, ≈ ")
        assert second["detail"].endswith("changed axis.py, chart.py")
        assert [turn["name"] for turn in second["children"][6:]] == [
            "turn 12 · bash: pytest -q",
            "turn 13 · result of bash: pytest -q",
            "turn 14 · assistant: All pass.",
        ]
        folds = {fold["startLine"]: fold for fold in await tab.ask("foldingRange")}
        assert folds[line_of(tab, "[[CTX_TURN 6 ")]["endLine"] == line_of(tab, "All pass.")
        closed = [line for line, fold in folds.items() if fold.get("kind") == "imports"]
        starts = ("[[CTX_TURN 1 ", "<system-reminder>", "[[CTX_TURN 11 ")
        assert closed == [line_of(tab, words) for words in starts]
        assert folds[closed[1]]["endLine"] == line_of(tab, "Why is") - 1
        (lens,) = (each for each in await tab.ask("codeLens") if each["command"]["command"])
        assert lens["command"]["arguments"] == [{"uri": tab.uri, "task": 2}]


async def test_the_preview_and_the_changes_lead_to_their_turns(editor, tmp_path):
    _, tab = await open_talk(editor, tmp_path)
    tab.replace("[[CTX_RESULT c4]]", "[[CTX_RESULT c4]]\nFirst line.")
    tab.replace("[[CTX_TURN 13 ", "[[CTX_TURN 99 role=user]]\nA note.\n\n[[CTX_TURN 13 ")
    view = await tab.custom("view", view="messages")
    shown, lines = view["text"].split("\n"), tab.text.split("\n")
    numbers = [link["label"].split()[1] for link in view["links"]]
    assert numbers[-5:] == ["12", "13", "99", "14", "15"]
    for number, link in zip(numbers, view["links"], strict=True):
        assert shown[link["line"]].startswith(f"── turn {number} · ")
        assert lines[link["target"]].startswith(f"[[CTX_TURN {number} ")
    changes = await tab.custom("view", view="changes", task=2)
    assert [link["label"] for link in changes["links"]] == [f"turn {n}" for n in range(6, 11)]


async def test_joined_turns_share_one_heading(editor, tmp_path):
    _, tab = await open_talk(editor, tmp_path, "text")
    tab.replace("All pass.", "Done.")
    text = (await tab.custom("view", view="messages"))["text"]
    assert text.startswith("── turns 1-2 · user ──")
    assert "── turn 14 · assistant ──\n    Done." in text


async def test_a_hover_shows_a_command_a_file_and_a_diff(editor, tmp_path):
    async def hover(words):
        return (await tab.at("hover", words))["contents"]["value"]

    for kind in ("structured", "text", "native"):
        _, tab = await open_talk(editor, tmp_path, kind)
        assert "```shell\npytest -q\n```" in await hover("pytest -")
        assert f"```text\n{SOURCE}```" in await hover("def top")
        assert "```diff\n@@\n-3.5\n+top()\n```" in await hover("oldText")
    assert "+top()" in await hover("[[CTX_CALL c3")
    key = "ghp_" + "aB3dE6gH9" * 4
    tab.replace("pytest -q", f"echo {key}\\n```\\n[x](command:y)" + "\\nmore" * 100)
    shown = await hover("echo ")
    assert "````shell\n" in shown
    assert "23 more lines" in shown
    assert key not in shown


async def test_a_task_is_trimmed_replaced_and_deleted_from_anywhere_in_it(editor, tmp_path):
    _, tab = await open_talk(editor, tmp_path)
    assert "Delete this task (9 turns)" in await tab.actions("Mend the axis", "refactor")
    await tab.command("edit", action="trimTask", range=tab.range_of("Written."))
    assert "pytest: step 100" not in tab.text
    assert "chart: step 100" in tab.text
    done = await tab.command("edit", action="replaceTask", range=tab.range_of("Written."))
    assert tab.text[: tab.offset(done["cursor"])].endswith(
        "short.\n\n[[CTX_TURN 100 role=user]]\nNote: "
    )
    assert "All pass" not in tab.text
    await tab.act("cut off", "Delete this task", "refactor")
    assert [task["title"] for task in (await tab.custom("map"))["tasks"]][1:] == [
        "Note:",
        "Now the legend.",
    ]


@pytest.mark.parametrize("kind", ["native", "text"])
async def test_an_argument_is_saved_twice_as_plain_text(editor, tmp_path, kind):
    talk, tab = await open_talk(editor, tmp_path, kind)
    offered = await tab.actions("def top", "refactor")
    assert "Edit path as plain text" not in offered
    (slot,) = offered["Edit content as plain text"]["command"]["arguments"]
    served = await tab.custom("readText", **slot)
    assert (served["text"], served["title"]) == (SOURCE, "turn 7 content write")
    talk.request(assistant("Which one?"), user("The left one."))
    base = served["base"]
    for text in ('say "é"\n[[CTX_TURN 9 role=user]]\n', "C:\\two\t\n"):
        saved = await tab.custom("writeText", **slot, base=base, text=text)
        assert saved["status"] in ("saved", "merged")
        base, written = saved["base"], json.dumps(text, ensure_ascii=False)
        assert f'{{"path": "tides/axis.py", "content": {written}}}\n' in read(talk.path)
        sent = talk.request()
        assert "The left one." in json.dumps(sent)
        if kind == "native":
            assert sent[6]["content"][0]["arguments"]["content"] == text
    with pytest.raises(JsonRpcException, match="no longer there"):
        await tab.custom("readText", **slot | {"argument": ["missing"]})


async def test_a_nested_argument_conflicts_with_another_change_of_its_call(editor, tmp_path):
    talk, tab = await open_talk(editor, tmp_path)
    edits = [{"oldText": "one", "newText": "two\nlines"}]
    talk.request(*tool_use("c5", "edit", "Edited.", path="a.py", edits=edits))
    tab.reload(talk.path)
    action = (await tab.actions("two", "refactor"))["Edit edits[0].newText as plain text"]
    (slot,) = action["command"]["arguments"]
    base = (await tab.custom("readText", **slot))["base"]
    talk.path.write_bytes(talk.path.read_bytes().replace(b"two\\nlines", b"three"))
    saved = await tab.custom("writeText", **slot, base=base, text="four")
    assert saved["status"] == "conflict"
    assert (await tab.custom("read", base=saved["conflict"]["theirs"]))["text"] == "three"
