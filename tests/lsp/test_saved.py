"""A conversation in an agent's own store: listed, opened, followed and written back."""

from pathlib import Path

import pytest
from pygls.exceptions import JsonRpcException

from support.files import publish, read
from support.transcripts import ClaudeTranscript

pytestmark = pytest.mark.slow


@pytest.fixture
def transcript(tmp_path):
    return ClaudeTranscript(tmp_path).prompt("Mend the gate.").reply("The hinge is loose.")


async def open_saved(editor, transcript):
    found = await editor.request("ctxls/openSaved", {"reference": transcript.id})
    tab = editor.open(path := Path(found["path"]))
    await tab.status(state="accepted", canWriteBack=True)
    return tab, path


async def test_it_is_one_entry_before_and_after_it_is_opened(editor, transcript, tmp_path):
    async def saved(*folders):
        return await editor.request("ctxls/listSaved", {"folders": list(map(str, folders))})

    (row,) = await saved(tmp_path)
    assert await saved() == [row]
    assert await saved(tmp_path.parent / "elsewhere") == []
    await open_saved(editor, transcript)
    assert await saved(tmp_path) == []
    (live,) = await editor.request("ctxls/list", {})
    assert (live["id"], live["name"]) == (row["id"], row["name"])
    with pytest.raises(JsonRpcException, match="no longer has"):
        await editor.request("ctxls/openSaved", {"reference": "absent"})


async def test_an_edit_is_kept_as_the_agent_goes_on_and_written_back(editor, transcript):
    tab, path = await open_saved(editor, transcript)
    tab.replace("loose", "rusty")
    await tab.command("save")
    before = await tab.status(state="pending")
    transcript.prompt("Oil it.")
    await editor.until(lambda: editor.statuses[tab.uri]["version"] != before["version"])
    assert "rusty" in read(path).partition("Oil it.")[0]
    assert (await tab.command("writeBack", dryRun=True))["outcome"] == "planned"
    assert "rusty" not in transcript.sent
    assert (await tab.command("writeBack"))["resume"] == f"claude --resume {transcript.id}"
    await tab.status(state="accepted")
    assert "rusty" in transcript.sent
    assert (await tab.command("writeBack", undo=True))["outcome"] == "undone"
    assert "loose" in transcript.sent
    with pytest.raises(JsonRpcException, match="no write-back to undo"):
        await tab.command("writeBack", undo=True)


async def test_the_status_says_when_an_invalid_file_keeps_it_behind(editor, transcript):
    tab, path = await open_saved(editor, transcript)
    valid = read(path)
    publish(path, f"{valid}[[CTX_IMAGE {'0' * 64}]]\n")
    transcript.prompt("Oil it.")
    await editor.until(lambda: editor.statuses[tab.uri]["behind"])
    publish(path, valid)
    await tab.status(behind=None)
    assert "Oil it." in read(path)
