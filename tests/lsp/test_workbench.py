"""Repairs and views, on both formats."""

import re
from pathlib import Path

import pytest
from pygls.exceptions import JsonRpcException

from ctxls.engine import Session
from support.messages import PICTURE_ID, assistant, exchange, long_output, user

OUTPUT = long_output("make")


@pytest.fixture(params=["text", "structured"])
async def opened(request, editor, tmp_path):
    session = Session.create(tmp_path / "session", window=2400, document=request.param)
    session.append(user("Build it."), *exchange("c1", OUTPUT), assistant("Done."), user("Test it."))
    session.next_request()
    tab = editor.open(session.path)
    await tab.status(state="accepted")
    return session, tab


async def saved_request(session, tab):
    assert (await tab.command("save"))["status"] == "saved"
    return str(session.next_request().messages)


def in_order(text, *words):
    return re.search(".*".join(map(re.escape, words)), text, re.DOTALL)


async def test_each_repair_is_one_edit_that_the_host_accepts(opened):
    session, tab = opened
    for words, title in [("Done.", "Add a note"), ("Test it.", "Move"), ("Build it.", "Delete")]:
        version, titles = tab.version, await tab.actions(words, "refactor")
        await tab.act(words, next(each for each in titles if each.startswith(title)))
        assert tab.version == version + 1
    request = await saved_request(session, tab)
    assert in_order(request, "Done.", "Test it.", "Note:")
    assert "Build it." not in request


async def test_a_whole_exchange_is_deleted(opened):
    session, tab = opened
    await tab.command("edit", action="deleteExchange", range=tab.range_of("step 5 of"))
    assert "make" not in await saved_request(session, tab)


async def test_an_output_keeps_its_head_and_tail(opened):
    session, tab = opened
    await tab.act("step 5 of", "Keep only")
    request = await saved_request(session, tab)
    assert in_order(request, "step 9 of", "180 lines left out", "step 190 of")
    assert "step 10 of" not in request


async def test_fit_to_budget_does_what_its_preview_says(opened):
    session, tab = opened
    assert await tab.rules() == ["near-budget"]
    plan = await tab.custom("planTrim")
    (move,) = plan["moves"]
    assert not Path(move["path"]).exists()
    await tab.command("trim", version=plan["version"])
    assert (tab.text, await tab.rules()) == (plan["text"], [])
    assert Path(move["path"]).read_text() == OUTPUT
    assert move["path"] in await saved_request(session, tab)


async def test_a_command_for_an_older_text_is_refused(opened):
    _, tab = opened
    tab.replace("Done.", "Finished.")
    with pytest.raises(JsonRpcException, match="changed meanwhile"):
        await tab.command("trim", version=tab.version - 1)


async def test_a_deleted_turn_comes_back_to_its_place(opened):
    session, tab = opened
    await tab.act("Done.", "Delete")
    await saved_request(session, tab)
    await tab.status(state="accepted")
    tab.reload(session.path)
    (deleted,) = await tab.custom("deleted")
    assert deleted["summary"] == "Done."
    await tab.command("bringBack", id=deleted["id"])
    assert in_order(await saved_request(session, tab), "step 199", "Done.", "Test it.")


async def test_the_views_tell_the_buffer_the_revisions_and_the_audit_log_apart(opened):
    session, tab = opened
    first = (await tab.status())["revision"]
    tab.replace("Done.", "Finished.")
    await saved_request(session, tab)
    tab.replace("Finished.", "Typing.")

    async def word_in(view, **more):
        text = (await tab.custom("view", view=view, **more))["text"]
        return re.findall("Done|Finished|Typing", text)

    assert await word_in("messages") == ["Typing"]
    assert await word_in("accepted") == await word_in("acceptedMessages") == ["Finished"]
    assert await word_in("audit") == await word_in("revision", revision=first) == ["Done"]
    newest, older, *_ = await tab.custom("history")
    assert (newest["kind"], newest["change"]) == ("edit", newest["tokens"] - older["tokens"])
    assert (await tab.command("restore", revision=first))["status"] == "saved"
    assert "Done." in str(session.next_request().messages)


async def test_the_map_points_at_each_turn(opened):
    _, tab = opened
    chart = await tab.custom("map")
    assert (chart["limit"], chart["uncached"]) == (1800, None)
    largest = max(chart["entries"], key=lambda entry: entry["tokens"])
    assert largest["tokens"] > 0.9 * chart["tokens"]
    assert re.search('role=tool|"u1"', tab.text.split("\n")[largest["line"]])


async def test_an_image_is_dropped(tab):
    await tab.act(PICTURE_ID, "Drop the image")
    assert tab.text.startswith("[[CTX_TURN 1 role=user]]\nUse port 8080.\n\n[[CTX_TURN 2")


async def test_the_demo_appears_among_the_contexts(editor):
    assert await editor.request("ctxls/list", {}) == []
    demo = await editor.request("ctxls/demo", {})
    assert [each["path"] for each in await editor.request("ctxls/list", {})] == [demo["path"]]
