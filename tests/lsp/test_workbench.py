"""Repairs and views, on both formats."""

import re
from pathlib import Path

import pytest
from pygls.exceptions import JsonRpcException

from ctxls.engine import Session
from support.messages import PICTURE_ID, assistant, exchange, long_output, user

pytestmark = pytest.mark.slow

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


async def test_the_cursor_goes_with_a_moved_turn_and_into_a_note(opened):
    _, tab = opened
    moved = await tab.command("edit", action="moveUp", range=tab.range_of("Done."))
    assert moved["cursor"] == tab.range_of("Done.")["start"]
    noted = await tab.command("edit", action="addNote", range=tab.range_of("Done."))
    assert noted["cursor"] == tab.range_of("Note: ")["end"]


async def test_a_plain_message_is_no_tool_exchange(opened):
    _, tab = opened
    with pytest.raises(JsonRpcException, match="a tool call or its result"):
        await tab.command("edit", action="deleteExchange", range=tab.range_of("Done."))


async def test_a_selection_is_replaced_with_a_note(opened):
    session, tab = opened
    span = {"start": tab.range_of("step 5 of")["start"], "end": tab.range_of("Done.")["end"]}
    cursor = (await tab.command("edit", action="replaceWithNote", range=span))["cursor"]
    tab.apply([{"range": {"start": cursor, "end": cursor}, "newText": "It built."}])
    assert "── custom" not in (await tab.custom("view", view="messages"))["text"]
    request = await saved_request(session, tab)
    assert in_order(request, "Build it.", "Note: It built.", "Test it.")
    assert not re.search("make|Done", request)


async def test_a_moved_output_is_shown_opened_and_put_back(opened):
    _, tab = opened
    before = tab.text
    (move,) = (await tab.custom("planTrim", target="50%"))["moves"]
    await tab.command("trim", ids=[move["id"]])
    name = Path(move["path"]).stem
    assert "step 3 of" in (await tab.at("hover", name))["contents"]["value"]
    assert Path(move["path"]).as_uri() in (await tab.at("definition", name))[0].values()
    await tab.act(name, "Put back")
    assert tab.text == before


async def test_chosen_moves_apply_after_the_agent_has_appended(opened):
    session, tab = opened
    session.set_budget(None)
    session.append(*exchange("c2", long_output("lint")), assistant("Clean."))
    session.next_request()
    tab.reload(session.path)
    moves = (await tab.custom("planTrim", target="1"))["moves"]
    session.append(user("Ship it."))
    session.next_request()
    tab.reload(session.path)
    await tab.command("trim", ids=[move["id"] for move in moves if "lint" in move["summary"]])
    assert (len(moves), tab.text.count("moved to a file")) == (2, 1)
    assert in_order(tab.text, "step 199 of", "moved to a file", "Ship it.")
