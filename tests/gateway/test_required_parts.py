"""Parts that a provider requires or treats in its own way. No edit may get them refused."""

import re

import pytest

from support.chat import Chat, file_with
from support.commands import ctxls, rules_in
from support.files import guarded_save, read
from support.provider import Call, Reply


@pytest.fixture(autouse=True)
def nothing_is_refused(provider):
    yield
    assert provider.refusals == []


def edit(pattern, replacement=""):
    """Returns the rules that the saved file is reported for."""
    base = read(path := file_with("Start."))
    draft, count = re.subn(pattern, replacement, base, count=1)
    assert count, base
    assert guarded_save(path, base, draft).succeeded
    return rules_in(path)


def sent_after(chat, provider):
    assert chat.say("Go on.").status == 200
    return provider.requests[-1].text


def with_two_loops(chat, provider):
    for number in range(2):
        calls = [Call("bash", {}, f"call_{number}{letter}") for letter in "ab"]
        provider.script(Reply(calls=calls, thinking=f"Thought {number}. " * 200), "Done.")
        chat.say("Start.", output="word " * 500)
        chat.say()
    return chat


@pytest.mark.parametrize("dialect", ["anthropic", "openai-chat"])
@pytest.mark.parametrize("model", ["deepseek-v4-pro", "kimi-k2.5"])
def test_required_thinking_outlasts_an_edit_and_a_deep_trim(base, provider, dialect, model):
    chat = with_two_loops(Chat(base, dialect, model=model, thinking={"type": "enabled"}), provider)
    assert edit("Start.", "Start. Now.") == []
    ctxls("trim", file_with("Start."), "--to", 10, "--deep", "--best-effort")
    sent = sent_after(chat, provider)
    assert (sent.count("Thought"), "word " * 500 in sent) == (400, False)

    assert edit(r"\[\[CTX_PART .*\n") == ["stand-in-thinking"]
    assert sent_after(chat, provider).count("Thought") == 200


def test_gemini_s_signature_outlasts_the_first_call_in_chat_completions(base, provider):
    chat = with_two_loops(Chat(base, "openai-chat", model="gemini-3-pro"), provider)
    signatures = re.findall(r"signature_\w+", provider.requests[-1].text)
    edit(r"\[\[CTX_CALL call_1a.*\n.*\n")
    assert re.findall(r"signature_\w+", sent_after(chat, provider)) == signatures


def test_thinking_is_bound_from_a_compaction_on(base, provider):
    chat = Chat(base)
    provider.script(
        Reply("One.", thinking="Old."), Reply("Two.", thinking="New.", compaction="Sum.")
    )
    provider.script(*(Reply(f"Reply {each}.", thinking=f"{each}.") for each in ("Newer", "Newest")))
    for prompt in ("Start.", "Second.", "Third."):
        chat.say(prompt)
    assert "before-compaction" in edit("Start.", "Start. Now.")
    assert re.findall(r'"(Old|New\w*)\."', sent_after(chat, provider)) == ["New", "Newer"]
    edit("Second.", "2nd.")
    assert re.findall(r'"(New\w*)\."', sent_after(chat, provider)) == ["New", "Newer", "Newest"]
    assert edit("Third.", "3rd.") == ["dropped-thinking"]
    assert re.findall(r'"(New\w*)\."', sent_after(chat, provider)) == ["New"]
    edit(r"\[\[CTX_PART \w+ compaction.*\n")
    assert "signature" not in sent_after(chat, provider)


@pytest.mark.parametrize("model", ["claude-opus-4-8", "claude-opus-5-5"])
def test_two_models_thinking_is_never_joined(base, provider, model):
    chat = Chat(base, model=model)
    provider.script(Reply("Here.", declined="I decline.", thinking="I accept."))
    chat.say("Start.")
    assert "fallback" in sent_after(chat, provider)
    assert "dropped-part" in edit(r"\[\[CTX_PART \w+ fallback.*\n")
    assert "I decline." not in sent_after(chat, provider)


def result(text, **fields):
    block = {"type": "tool_result", "tool_use_id": "toolu_1", "content": text}
    return {"role": "user", "content": [block | fields]}


CALL = {"type": "tool_use", "id": "toolu_1", "name": "build", "input": {}}
OUTPUT = {"type": "function_call_output", "output": "Built."}
START = {"role": "user", "content": "Start."}
HISTORIES = {
    "running": [
        START,
        {"role": "assistant", "content": [CALL]},
        result("A third.", status="running"),
        result("Half.", status="running"),
        {"role": "assistant", "content": "I wait."},
        result("Built.", status="completed"),
    ],
    "reference": [START, {"type": "item_reference", "id": "fc_1"}, OUTPUT | {"call_id": "call_1"}],
    "named": [START, {"role": "assistant", "content": "I wait."}, OUTPUT | {"name": "build"}],
}


def chat_with(base, name):
    dialect = "anthropic" if name == "running" else "openai-responses"
    chat = Chat(base, dialect, history=HISTORIES[name])
    assert chat.say().status == 200
    return chat


@pytest.mark.parametrize("name", HISTORIES)
def test_a_result_that_needs_no_call_before_it_is_left_alone(base, provider, name):
    chat = chat_with(base, name)
    assert rules_in(file_with("Start.")) == edit("Built.", "Made.") == []
    sent_after(chat, provider)
    last = HISTORIES[name][-1]
    edited = (
        result("Made.", status="completed") if name == "running" else last | {"output": "Made."}
    )
    assert provider.requests[-1].messages[: len(HISTORIES[name])] == [*HISTORIES[name][:-1], edited]


@pytest.mark.parametrize(
    ("name", "turns"), [("running", "2-4"), ("running", "5"), ("reference", "2")]
)
def test_such_a_result_outlasts_the_turns_before_it(base, provider, name, turns):
    chat = chat_with(base, name)
    for number in range(int(turns[0]), int(turns[-1]) + 1):
        edit(rf"(?s)\[\[CTX_TURN {number} .*?\n\n")
    assert "Built." in sent_after(chat, provider)
