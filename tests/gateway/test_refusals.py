"""Refusals from public reports, in the providers' own words, and the ladder of fixes."""

import json
import re
from pathlib import Path

import pytest

from support.chat import Chat, file_with
from support.commands import checked, ctxls, rules_in
from support.files import guarded_edit, read
from support.gateway import post
from support.messages import image
from support.provider import Call, RefusalError, Reply

LINES = (Path(__file__).parents[1] / "cases" / "refusals.jsonl").read_text("utf-8").splitlines()
CASES = {case["name"]: case for case in map(json.loads, LINES)}
# The line that is blamed, what the next request must lack, and what it must hold.
EXPECTED = {
    "thinking-bound-to-old-prompt": (r"CTX_PART \w+ thinking", "sig1", '"toolu_s1"'),
    "system-before-user": (r"role=system", None, '"system", "content": "Reminder: it rains."'),
    "reference-to-missing-tool": (r"CTX_PART \w+ tool_reference", "mcp__tides", '"toolu_q1"'),
    "pdf-with-too-many-pages": (r"CTX_PART \w+ document", "JVBER", "request: document]"),
    "tool-name-too-long": (r"CTX_CALL toolu_n1", "tidy " * 20, '"name": "echo_tidy'),
    "reasoning-not-verified": (r"CTX_PART \w+ thinking", "gAAA", "Heron."),
    "call-id-too-long": (r"CTX_CALL call_k", "k" * 64, '"function_call_output"'),
    "arguments-cut-short": (r"CTX_CALL call_c1", None, r'aaa\"}"'),
    "reasoning-content-missing": (r"CTX_TURN 2 role=assistant", None, '"reasoning_content": " "'),
}


def refusal_in(path):
    """Its message, and the line that it is on."""
    (found,) = [each for each in checked(path)["findings"] if each["rule"] == "provider-refused"]
    return found["message"], read(path).split("\n")[found["line"] - 1]


def fix(path):
    before = read(path)
    ctxls("check", "--fix", "--unsafe-fixes", path)
    return read(path) != before


def refuse(provider, message, when=lambda request: True, **details):
    def rule(request):
        if when(request):
            raise RefusalError(
                details.get("code", "planted"), message, status=details.get("status", 400)
            )

    provider.rules.append(rule)


def refused(gateway, chat, text=None):
    status = chat.say(text).status
    gateway.wait_until_stored()
    return status != 200


def chat_of(base, case, **members):
    return Chat(base, case["dialect"], history=case["messages"], model=case["model"], **members)


def test_every_case_is_tried():
    assert CASES.keys() - EXPECTED == {"overflow-inside-stream", "proxy-strips-required-thinking"}


@pytest.mark.parametrize("name", EXPECTED)
def test_a_reported_refusal_is_found_fixed_and_then_answered(gateway, base, provider, name):
    case, (line, gone, kept) = CASES[name], EXPECTED[name]
    provider.apis["openai-responses"].foreign_reasoning.add("gAAAinventedQQ==")
    assert refused(gateway, chat_of(provider.url, case))
    refuse(provider, case["provider_error"])
    assert refused(gateway, chat := chat_of(base, case))
    provider.rules.clear()
    message, blamed = refusal_in(path := file_with("CTX_TURN"))
    assert case["provider_error"][:40] in message
    assert re.search(line, blamed)

    prompts = re.findall(r"role=user\]\]\n(?:\[\[.*\n)*(.+)", read(path))
    assert fix(path)
    assert not refused(gateway, chat), provider.refusals[-1]
    sent = json.dumps(provider.requests[-1].body)
    assert all(text in sent for text in [kept, *prompts])
    assert gone is None or gone not in sent
    assert not refused(gateway, chat, "And then?"), provider.refusals[-1]
    assert rules_in(path) == []


def test_an_overflow_inside_a_stream_is_seen_and_has_a_way_out(gateway, base, provider):
    case = CASES["overflow-inside-stream"]
    code, message = re.search(r"code (\w+): (.*)", case["provider_error"]).groups()
    chat = chat_of(base, case)
    provider.script(Reply(calls=[Call("bash", {})]))
    chat.say(output="word " * 2000)
    refuse(provider, message, lambda request: len(request.raw) > 5000, code=code, status=200)
    assert b"response.failed" in post(chat.url, chat.body | {"stream": True}).data
    gateway.wait_until_stored()
    said, blamed = refusal_in(path := file_with("word word"))
    assert (message in said, "role=tool" in blamed) == (True, True)
    assert fix(path)
    assert not refused(gateway, chat)
    assert len(provider.refusals) == 1


def test_required_thinking_is_sent_after_an_edit(gateway, base, provider):
    chat = chat_of(base, CASES["proxy-strips-required-thinking"])
    assert not refused(gateway, chat)
    assert guarded_edit(file_with("second"), "first", "1st").succeeded
    assert not refused(gateway, chat, "More.")
    assert re.findall(r"thought \d|1st", provider.requests[-1].text) == [
        "thought 1",
        "1st",
        "thought 2",
    ]


def screenshot_chat(base, provider):
    """Its first prompt has an image, and its latest exchange has thinking and a call."""
    data = image()
    source = {"type": "base64", "media_type": data["mimeType"], "data": data["data"]}
    prompt = [{"type": "image", "source": source}, {"type": "text", "text": "Look."}]
    chat = Chat(base, history=[{"role": "user", "content": prompt}], model="claude-opus-4-8")
    calls = [[Call("bash", {"n": n}, f"toolu_{n}")] for n in (1, 2)]
    provider.script(Reply("One.", calls[0]), Reply("Two.", calls[1], thinking="Hm."))
    chat.say(output="First output.")
    chat.say(output="Second output.")
    return chat


def test_an_error_without_a_place_blames_what_is_new_and_says_so(gateway, base, provider):
    chat = screenshot_chat(base, provider)
    refuse(provider, "Invalid request.")
    assert refused(gateway, chat, "An innocent prompt.")
    message, blamed = refusal_in(file_with("innocent"))
    assert message.endswith("It names no place. There are 2 suspects: turn 4, turn 5.")
    assert blamed == "[[CTX_TURN 4 role=assistant]]"


def test_a_guess_that_did_not_help_is_taken_back(gateway, base, provider):
    chat = screenshot_chat(base, provider)
    refuse(provider, "The image is not allowed.", lambda request: "toolu_2" in request.text)
    assert refused(gateway, chat)
    path = file_with("Second")
    assert guarded_edit(path, "First output.", "My own edit.").succeeded
    seen = []
    while refused(gateway, chat):
        assert fix(path)
        assert not fix(path)
        seen.append(("CTX_IMAGE" in read(path), "CTX_CALL toolu_1" in read(path)))
    assert seen == [(False, True), (False, False)]

    provider.rules.clear()
    provider.script(Reply("Three.", [Call("bash", {}, "toolu_3")], thinking="Hm."))
    chat.say("More.", output="Third output.")
    refuse(provider, "No.")
    before, texts = None, []
    while refused(gateway, chat) and (before := before or read(path)) and fix(path):
        texts.append(read(path))
        assert all(each in texts[-1] for each in ("Look.", "More.", "My own edit."))
    assert any("Third output." not in text for text in texts)
    assert texts[-1] == before


def test_sending_again_without_a_fix_climbs_no_rung(gateway, base, provider):
    chat = screenshot_chat(base, provider)
    refuse(provider, "Bad `signature`.", lambda request: '"signature"' in request.text)
    for number in range(5):
        chat.history[1]["content"][0]["text"] = f"One, as the agent rewords it in try {number}."
        assert refused(gateway, chat, f"Try {number}.")
    assert fix(path := file_with("Try 4."))
    assert not refused(gateway, chat)
    assert read(path).count("CTX_CALL") == 2


def test_a_fix_that_worked_is_applied_to_the_rest_of_its_sort(gateway, base, provider):
    chat = Chat(base, model="claude-opus-4-8")
    for number in range(6):
        provider.script(Reply(calls=[Call("bash", {}, f"toolu_{number}")]))
        chat.say(f"Step {number}.")

    def rule(request):
        for index, message in enumerate(request.messages):
            if '"id": "toolu_' in json.dumps(message):
                raise RefusalError("planted", f"messages.{index}.content.0: Wrong form.")

    provider.rules.append(rule)
    for _ in range(2):
        assert refused(gateway, chat)
        assert fix(file_with("Step 5."))
    assert not refused(gateway, chat)
    assert provider.requests[-1].text.count('"tool_use"') == 6


def test_a_rung_is_a_revision_that_can_be_undone(gateway, base, provider):
    chat = screenshot_chat(base, provider)
    refuse(provider, "messages.3: No.", lambda request: "Hm." in request.text)
    assert refused(gateway, chat)
    before = read(path := file_with("Second"))
    revision = ctxls("log", path, "--format", "json").json["revisions"][0]["revision"]
    while fix(path) and refused(gateway, chat):
        pass
    assert "Hm." not in provider.requests[-1].text
    assert ctxls("restore", path, revision, "--keep-new", "--yes").status == 0
    assert read(path).startswith(before)


@pytest.mark.parametrize(
    ("roles", "mended"),
    [("uasu", "uaus"), ("ussu", "uuss"), ("uasau", "uauau"), ("uasusau", "uaussau")],
)
def test_a_system_message_is_moved_or_else_quoted(gateway, base, provider, roles, mended):
    names = {"u": "user", "a": "assistant", "s": "system"}
    history = [{"role": names[role], "content": f"Words {at}."} for at, role in enumerate(roles)]
    assert refused(gateway, chat := Chat(base, history=history))
    assert "misplaced-system-message" in rules_in(path := file_with("Words 0."))
    assert fix(path)
    assert not refused(gateway, chat)
    request = provider.requests[-1]
    assert "".join(message["role"][0] for message in request.messages) == mended
    assert request.text.count("Words") == len(roles)
    reminders = [each["content"] for each in request.messages if each["role"] == "system"]
    assert reminders == sorted(reminders)


@pytest.mark.parametrize(
    "error", ["No.", "messages.2.content.0.content.0: No.", "prompt is too long"]
)
def test_words_that_a_result_relays_from_the_user_are_never_dropped(gateway, base, provider, error):
    chat, answer = Chat(base), "User has answered your questions: " + "Paint it green. " * 50
    provider.script(Reply(calls=[Call("ask", {})]))
    chat.say("Start.", output=answer)
    refuse(provider, error)
    while refused(gateway, chat) and fix(path := file_with("Start.")):
        assert answer.strip() in read(path)
    assert answer.strip() in provider.requests[-1].text
