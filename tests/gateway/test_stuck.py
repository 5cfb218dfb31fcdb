"""From a provider's refusal to a request that it accepts."""

import json
import re
from pathlib import Path

import pytest

from support.chat import Chat, file_with, live_files
from support.commands import checked, ctxls, rules_in
from support.files import guarded_edit, read
from support.gateway import eventually, post
from support.provider import Call, Failure, Reply

CASES = Path(__file__).parents[1] / "cases" / "stuck.jsonl"
STUCK = [json.loads(line) for line in CASES.read_text("utf-8").splitlines()]
MARKED_LINES = {
    "unanswered-call": r"\[\[CTX_CALL ",
    "result-without-call": r"\[\[CTX_RESULT ",
    "misplaced-result": r"\[\[CTX_RESULT ",
    "duplicate-call-id": r"\[\[CTX_CALL ",
    "blank-text": r"\[\[CTX_TEXT|\[\[CTX_TURN \d+ role=assistant",
    "broken-character": r".*\\ud8",
    "unsigned-thinking": r"\[\[CTX_PART \w+ thinking",
    "detached-reasoning": r"\[\[CTX_PART \w+ thinking",
    "oversized-image": r"\[\[CTX_IMAGE ",
    "unreadable-image": r"\[\[CTX_IMAGE ",
    "oversized-request": r"\[\[CTX_IMAGE ",
    "assistant-last": r"\[\[CTX_TURN \d+ role=assistant",
}


def lines_of(path, rule):
    findings, lines = checked(path)["findings"], read(path).split("\n")
    return [lines[each["line"] - 1] for each in findings if each["rule"] == rule]


def refused_line(path):
    return eventually(lambda: lines_of(path, "provider-refused"))[0]


@pytest.mark.parametrize("case", STUCK, ids=lambda case: case["name"])
def test_a_stuck_history_is_found_fixed_and_then_accepted(base, provider, case):
    # The newer model refuses a final reply, and the older one takes fewer images.
    model = "claude-haiku-4-5" if case["rule"] == "oversized-request" else "claude-opus-4-6"
    chat = Chat(base, case["dialect"], history=case["messages"], model=model)
    answer, path = chat.say(), file_with("CTX_TURN")
    if case["rule"] is None:
        assert (answer.status, rules_in(path)) == (200, [])
        return
    assert [refusal.rule for refusal in provider.refusals] == [case["rule"]]
    refused_line(path)
    assert set(rules_in(path)) == {case["rule"], "provider-refused"}
    assert all(re.match(MARKED_LINES[case["rule"]], line) for line in lines_of(path, case["rule"]))

    words = re.findall(r"(?m)^[A-Z][\w ]+\.$", read(path))
    ctxls("check", "--fix", "--unsafe-fixes", path)
    assert chat.say().status == 200, provider.refusals[-1]
    assert chat.say("And then?").status == 200, provider.refusals[-1]
    assert all(text in provider.requests[-1].text for text in words)
    assert rules_in(file_with("And then?")) == []


@pytest.mark.parametrize(
    ("dialect", "message", "line"),
    [
        ("anthropic", "messages.0.content.1: Something new is wrong.", "[[CTX_TEXT]]"),
        ("anthropic", "messages.2.content.0.tool_result.content.0: Wrong.", "It ran."),
        ("anthropic", "The call toolu_7 is cursed.", "[[CTX_CALL toolu_7 bash]]"),
        ("openai-chat", "Invalid 'messages[2]': no.", "[[CTX_TURN 6 role=tool]]"),
        ("openai-responses", "Invalid value for input[1].", "[[CTX_TURN 4 role=assistant]]"),
    ],
)
def test_a_refusal_that_no_rule_knows_is_mapped_through_the_edits(
    base, provider, dialect, message, line
):
    chat = Chat(base, dialect)
    chat.say("Forget this.")
    provider.script(Reply("Running.", [Call("bash", {}, "toolu_7")]))
    chat.say("First.")
    path = file_with("toolu_7")
    assert ctxls("cut", path, "1-2").status == 0
    assert guarded_edit(path, "First.", "First.\n[[CTX_TEXT]]\nSecond.").succeeded
    provider.script(Failure(400, message))
    assert chat.say().error == message
    assert re.sub(r"N \d+", "", refused_line(path)) == re.sub(r"N \d+", "", line)
    assert "stuck" in ctxls("list").out
    assert chat.say().status == 200
    eventually(lambda: rules_in(path) == [])


def test_too_long_sets_the_budget_from_the_provider_s_numbers(base, provider):
    chat = Chat(base)
    provider.script(Reply(calls=[Call("bash", {})]), "Read.")
    chat.say("Read it.", output="word " * 20_000)
    chat.say()
    provider.script(Failure(400, "prompt is too long: 33000 tokens > 30000 maximum"))
    chat.say("Go on.")
    refused_line(path := file_with("Go on."))
    totals = ctxls("map", path, "--format", "json").json
    assert (totals["tokens"], totals["limit"]) == (33_000, 22_500)
    assert (ctxls("trim", path).status, chat.say().status) == (0, 200)
    assert len(provider.requests[-1].raw) < 5000


@pytest.mark.parametrize(
    "failure",
    [
        Failure(429, "Slow down."),
        Failure(401, "Who are you?"),
        Failure(400, "Your credit balance is too low."),
        Failure(400, "max_tokens: too many"),
    ],
)
def test_a_refusal_that_is_not_about_the_content_is_no_finding(gateway, base, provider, failure):
    chat = Chat(base)
    provider.script(failure)
    chat.add("Hello.")
    assert post(chat.url, chat.body).status == failure.status
    gateway.wait_until_stored()
    assert rules_in(*live_files()) == []
