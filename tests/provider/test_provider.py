"""Other tests trust the strict provider, so it is checked against the cases and the SDKs."""

import http.client
import json
import subprocess
import sys
import threading
from pathlib import Path
from urllib.parse import urlsplit

import anthropic
import openai
import pytest

from support.provider import Call, Failure, Provider, Reply

TESTS = Path(__file__).parents[1]
CASES = [json.loads(line) for line in (TESTS / "cases/stuck.jsonl").read_text().splitlines()]
ROUTES = {
    "anthropic": ("/v1/messages", "messages"),
    "gemini": ("/v1beta/models/test-model:generateContent", "contents"),
    "openai-chat": ("/v1/chat/completions", "messages"),
    "openai-responses": ("/v1/responses", "input"),
}
PROMPT = {"role": "user", "content": "Build the site."}
FIRST_REPLY = Reply("Building.", [Call("shell", {"command": "make"}, id="a")], thinking="Use make.")


@pytest.fixture
def provider():
    with Provider() as provider:
        yield provider


def send(url, path, body=None):
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    connection.request("GET" if body is None else "POST", path, json.dumps(body) if body else None)
    return connection


def fetch(url, path, body=None):
    connection = send(url, path, body)
    answer = json.load(connection.getresponse())
    connection.close()
    return answer


def ask(provider, messages, dialect="anthropic", **fields):
    path, key = ROUTES[dialect]
    return fetch(provider.url, path, {"model": "test-model", key: messages, **fields})


def broken_rule(provider, messages, dialect="anthropic", **fields):
    answer = ask(provider, messages, dialect, **fields)
    refusal = provider.requests[-1].refusal
    assert answer.get("error", {}).get("message") == (refusal and refusal.message)
    return refusal and refusal.rule


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_a_stuck_history_is_refused_for_its_rule(provider, case):
    assert broken_rule(provider, case["messages"], case["dialect"]) == case["rule"]


def test_thinking_is_bound_to_what_came_before_it(provider):
    history = [PROMPT]
    for number in range(3):
        provider.script(Reply("Yes.", thinking=f"Thought {number}."))
        history += [{"role": "assistant", "content": ask(provider, history)["content"]}, PROMPT]

    def without_thinking(*places):
        plain = {"role": "assistant", "content": "Yes."}
        return [plain if i in places else each for i, each in enumerate(history)]

    edited = [{"role": "user", "content": "Build it."}, *history[1:]]
    for allowed in ((), (1,), (5,), (1, 3), (1, 3, 5)):
        assert broken_rule(provider, without_thinking(*allowed)) is None
    assert broken_rule(provider, without_thinking(3)) == "stale-thinking"
    assert broken_rule(provider, history, system="New.") == "stale-thinking"
    assert broken_rule(provider, history, tools=[{"name": "shell"}]) == "stale-thinking"
    assert broken_rule(provider, edited) == "stale-thinking"
    assert provider.refusals[-1].message.startswith("messages.1.content.0: ")
    assert broken_rule(provider, edited, model="claude-sonnet-4-5") is None


def test_an_older_model_wants_the_thinking_of_its_open_loop(provider):
    options = {"model": "claude-sonnet-4-5", "thinking": {"type": "enabled"}}
    provider.script(FIRST_REPLY)
    content = ask(provider, [PROMPT], **options)["content"]
    result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a"}]}
    for kept, rule in ((content, None), (content[1:], "missing-thinking")):
        history = [PROMPT, {"role": "assistant", "content": kept}, result]
        assert broken_rule(provider, history, **options) == rule


def test_an_item_with_an_id_needs_its_reasoning(provider):
    provider.script(Reply("Yes.", thinking="Hm."))
    _, message = ask(provider, [PROMPT], "openai-responses")["output"]
    for item, rule in ((message, "detached-reasoning"), (message | {"id": None}, None)):
        assert broken_rule(provider, [PROMPT, item, PROMPT], "openai-responses") == rule


def test_gemini_wants_each_reply_signed_and_between_a_prompt_and_all_its_results(provider):
    provider.script(Reply(calls=[Call("ls", {}, "a"), Call("ls", {}, "b")]))
    prompt = {"role": "user", "parts": [{"text": "Look."}]}
    reply = ask(provider, [prompt], "gemini")["candidates"][0]["content"]
    first, second = reply["parts"]
    a, b = ({"functionResponse": {"id": each, "name": "ls", "response": {}}} for each in "ab")
    results, unsigned = {"parts": [a, b]}, reply | {"parts": [second, first]}
    forged = reply | {"parts": [first | {"thoughtSignature": "c2ln"}, second]}
    for history, rule in (
        ([prompt, reply, results], None),
        ([prompt, unsigned, results], "missing-thinking"),
        ([prompt, unsigned, results, prompt], None),
        ([prompt, forged, results], "unsigned-thinking"),
        ([prompt, reply, {"parts": [a]}, {"parts": [b]}], "unanswered-call"),
        ([prompt, results], "result-without-call"),
        ([reply, results], "misplaced-call"),
        ([prompt, prompt | {"role": "model"}], "assistant-last"),
    ):
        assert broken_rule(provider, history, "gemini") == rule


def test_anthropics_sdk_reads_a_stream_and_sends_it_back(provider):
    provider.script(FIRST_REPLY)
    client = anthropic.Anthropic(base_url=provider.url, api_key="dummy")
    options = {"model": "test-model", "max_tokens": 100}
    with client.messages.stream(messages=[PROMPT], **options) as stream:
        content = stream.get_final_message().content
    assert (content[0].thinking, content[2].input) == ("Use make.", {"command": "make"})
    result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a"}]}
    history = [PROMPT, {"role": "assistant", "content": content}, result]
    assert client.messages.create(messages=history, **options).content[0].text == "Done."


def test_openais_sdk_reads_both_kinds_of_stream(provider):
    provider.script(FIRST_REPLY, FIRST_REPLY, Failure(429, "Slow down."))
    client = openai.OpenAI(base_url=f"{provider.url}/v1", api_key="dummy", max_retries=0)
    with client.chat.completions.stream(model="test-model", messages=[PROMPT]) as stream:
        message = stream.get_final_completion().choices[0].message
    assert message.content == "Building."
    assert json.loads(message.tool_calls[0].function.arguments) == {"command": "make"}
    with client.responses.stream(model="test-model", input=[PROMPT]) as stream:
        assert stream.get_final_response().output_text == "Building."
    with pytest.raises(openai.RateLimitError, match="Slow down"):
        client.responses.create(model="test-model", input="Again.")


def test_a_client_that_leaves_is_noticed(provider):
    provider.script(Reply("Late.", hold=threading.Event()))
    connection = send(provider.url, "/v1/messages", {"model": "test-model", "messages": [PROMPT]})
    request = provider.wait_for(1)
    assert not request.hung_up.is_set()
    connection.close()
    assert request.hung_up.wait(30)


def test_another_process_can_script_it():
    command = [sys.executable, "-m", "support.provider"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=TESTS, text=True, **pipes) as process:
        url = process.stdout.readline().strip()
        fetch(url, "/control/script", [{"text": "Held.", "hold": True}])
        waiting = send(url, "/v1/messages", {"model": "test-model", "messages": [PROMPT]})
        assert "Build the site." in fetch(url, "/control/requests/1")["text"]
        fetch(url, "/control/release", {})
        assert json.load(waiting.getresponse())["content"][0]["text"] == "Held."
        waiting.close()
