"""A conversation with calls, results and thinking, and the gateway that serves it."""

import asyncio
import json
import re
from pathlib import Path

import pytest
from pygls.exceptions import JsonRpcException

from ctxls.engine import Session
from ctxls.store.conversations import stored_conversations
from support.commands import ctxls_process
from support.files import read
from support.gateway import eventually, gateway_in_thread, post
from support.messages import long_output
from support.provider import Failure, Provider

pytestmark = pytest.mark.slow

KEY = "ghp_" + "aB3dE6gH9" * 4
CASES = Path(__file__).parents[1] / "cases" / "stuck.jsonl"
STUCK = {case["name"]: case["messages"] for case in map(json.loads, read(CASES).splitlines())}


def history(output="2 failed", thought="Run them first.", command="pytest -q"):
    thinking = [{"type": "thinking", "thinking": thought, "signature": "c2ln"}] if thought else []
    call = {"type": "tool_use", "id": "t1", "name": "bash", "input": {"command": command}}
    result = {"type": "tool_result", "tool_use_id": "t1", "content": output}
    return [
        {"role": "user", "content": "Mend the tests."},
        {"role": "assistant", "content": [*thinking, call]},
        {"role": "user", "content": [result]},
        {"role": "assistant", "content": "Two fail."},
        {"role": "user", "content": "Go on."},
    ]


async def open_session(editor, folder, messages, dialect="anthropic"):
    session = Session.create(folder / "native", dialect=dialect)
    session.sync(messages)
    tab = editor.open(session.path)
    await tab.status(state="accepted")
    return session, tab


async def hover_text(tab, words):
    return (await tab.at("hover", words))["contents"]["value"].replace("\\", "")


async def test_markers_are_explained_and_lead_to_each_other(editor, tmp_path):
    _, tab = await open_session(editor, tmp_path, history())
    assert "Run them first." in await hover_text(tab, "[[CTX_PART")
    assert "2 failed" in await hover_text(tab, "[[CTX_CALL")
    assert "After an edit" not in await hover_text(tab, "[[CTX_TURN 2")
    (call,) = await tab.at("definition", "[[CTX_RESULT")
    assert tab.text_in(call["range"]) == "[[CTX_CALL t1 bash]]"
    place = tab.range_of("[[CTX_CALL")["end"]
    (result,) = await tab.ask("references", position=place, context={"includeDeclaration": False})
    assert tab.text_in(result["range"]) == "[[CTX_RESULT t1]]"


async def test_a_wrong_call_id_is_completed(editor, tmp_path):
    _, tab = await open_session(editor, tmp_path, history())
    before = tab.text
    tab.replace("RESULT t1", "RESULT t9")
    (item,) = (await tab.at("completion", "RESULT t9"))["items"]
    tab.apply([item["textEdit"]])
    assert tab.text == before


async def test_an_edit_shows_what_it_costs_in_cache_and_thinking(editor, tmp_path):
    _, tab = await open_session(editor, tmp_path, history(thought="Hm. " * 1000))
    (thinking, _) = (await tab.ask("documentSymbol"))[0]["children"][1]["children"]
    assert re.fullmatch(r"≈ [\d,]{3,} tokens", thinking["detail"])
    tab.replace("Mend", "Delete")
    first = (await tab.ask("codeLens"))[0]["command"]["title"]
    assert re.search(r"miss the prefix cache, ≈ [\d,]{3,} tokens of thinking are dropped", first)
    assert "thinking are dropped" in await hover_text(tab, "[[CTX_TURN 1")
    assert (await tab.custom("map"))["droppedThinking"] > 500


async def test_a_system_turn_folds_by_default_and_can_be_deleted(editor, tmp_path):
    roles = ["user", "developer", "user"]
    messages = [{"role": role, "content": f"Words {n}.\nMore."} for n, role in enumerate(roles)]
    _, tab = await open_session(editor, tmp_path, messages, "openai-chat")
    folds = await tab.ask("foldingRange")
    assert [fold["startLine"] for fold in folds if fold.get("kind") == "imports"] == [4]
    assert "Delete turn 2" in await tab.actions("Words 1", "refactor")


@pytest.mark.parametrize("hidden", [False, True])
async def test_the_fix_for_a_secret_lasts(editor, tmp_path, hidden):
    messages = history(thought=f"Use {KEY}.") if hidden else history(command=f"login {KEY}")
    session, tab = await open_session(editor, tmp_path, messages)
    title = "Redact all credentials" if hidden else "Redact the secret everywhere"
    await tab.act("CTX_PART" if hidden else KEY, title)
    assert KEY not in tab.text
    later = [*messages, {"role": "assistant", "content": KEY}, {"role": "user", "content": "Oh."}]
    session.reset()
    assert KEY not in str(session.sync(later).messages)


async def test_a_selection_in_arguments_is_redacted_in_plain_text_too(editor, tmp_path):
    messages = history(output='Saw the "blue" door.', command='echo the "blue" door')
    session, tab = await open_session(editor, tmp_path, messages)
    await tab.command("redact", range=tab.range_of('the \\"blue\\" door'))
    assert "blue" not in str(session.sync(messages).messages)


class Served:
    def __init__(self, gateway, provider):
        self.provider, self.url = provider, f"{gateway.route(provider.url)}/v1/messages"

    def send(self, messages):
        tool = {"name": "bash", "input_schema": {"type": "object"}}
        body = {"model": "test-model", "max_tokens": 100, "tools": [tool], "messages": messages}
        return asyncio.create_task(asyncio.to_thread(post, self.url, body))

    def open(self, editor):
        (stored,) = eventually(stored_conversations)
        eventually(lambda: stored.live_file.exists() and read(stored.live_file))
        return editor.open(stored.live_file)


@pytest.fixture
def served():
    with Provider() as provider, gateway_in_thread(agent="tester") as gateway:
        yield Served(gateway, provider)


@pytest.mark.parametrize("name", ["interrupted-call", "same-id-twice", "blank-reply"])
async def test_fix_all_takes_a_stuck_conversation_to_an_accepted_one(editor, served, name):
    assert (await served.send(STUCK[name])).status == 400
    tab = served.open(editor)
    status = await tab.status(stuck=True)
    assert (status["agent"], status["model"]) == ("tester", "test-model")
    (listed,) = await editor.request("ctxls/list", {})
    assert (listed["refusal"], listed["canPause"]) == (status["refusal"], True)
    assert "tester, test-model, stuck, running" in ctxls_process("list").out
    await tab.act((await tab.custom("refusal"))["range"], "Fix everything")
    assert (await tab.command("save"))["status"] == "saved"
    assert (await served.send(STUCK[name])).status == 200
    await tab.status(stuck=False, state="accepted")


async def test_a_prompt_that_is_too_long_offers_fit_to_budget(editor, served):
    messages = history(output=long_output("make"), thought="")
    served.provider.script(Failure(400, "prompt is too long: 2100 tokens > 1500 maximum"))
    await served.send(messages)
    tab = served.open(editor)
    await tab.status(stuck=True, overBudget=True)
    refusal = await tab.custom("refusal")
    assert refusal["mostTokens"] == 1500
    await tab.act(tab.text_in(refusal["range"]), "Fit to budget")
    assert "moved to a file" in tab.text


async def test_the_editor_turns_fitting_on_and_off_for_a_conversation(editor, served):
    messages = history(output=long_output("make"), thought="")
    await served.send(messages)
    tab = served.open(editor)
    with pytest.raises(JsonRpcException, match="is not a target"):
        await tab.command("setFit", size="half")
    await tab.command("setFit", size="1k")
    await served.send(messages)
    assert "was moved to a file" in served.provider.requests[-1].text
    await tab.command("setFit", size="")
    later = json.loads(json.dumps(messages).replace("t1", "t2").replace("make", "lint"))
    await served.send([*messages, *later[1:]])
    assert served.provider.requests[-1].text.count("was moved to a file") == 1


async def test_a_request_is_held_edited_and_let_go(editor, served):
    messages = history(thought="")
    await served.send(messages[:1])
    tab = served.open(editor)
    await tab.status(canPause=True)
    assert (await tab.command("pause"))["paused"]
    waiting = served.send(messages)
    shown = (await tab.status(held=True))["request"]
    with pytest.raises(JsonRpcException, match="is paused"):
        await tab.command("forget")
    assert (await tab.command("step", request="an earlier one"))["request"] == shown
    tab.replace("Mend", "Read")
    assert (await tab.command("save"))["status"] in ("saved", "merged")
    assert len(served.provider.requests) == 1
    await tab.command("step", request=shown)
    assert (await waiting).status == 200
    assert "Read the tests." in served.provider.requests[1].text
    await tab.status(paused=True, held=False)
    await tab.command("resume")
    await tab.status(paused=False)


async def test_a_conversation_outlives_its_gateway_until_it_is_forgotten(editor):
    with Provider() as provider, gateway_in_thread() as gateway:
        served = Served(gateway, provider)
        await served.send(history(thought=""))
        tab = served.open(editor)
        await tab.status(canPause=True)
        for _ in range(2):
            assert (await editor.request("ctxls/list", {}))[0]["canPause"]
    await tab.status(canPause=False)
    assert not (await editor.request("ctxls/list", {}))[0]["canPause"]
    await tab.command("forget")
    assert await editor.request("ctxls/list", {}) == []


async def test_a_session_of_an_agents_own_is_neither_paused_nor_forgotten(tab):
    for command, reason in [("pause", "No running gateway"), ("forget", "Only a conversation")]:
        with pytest.raises(JsonRpcException, match=reason):
            await tab.command(command)
