"""A provider gets a rule that ctxls cannot know. Fixing and sending again must get a reply."""

import json
import os
from itertools import pairwise
from random import Random

import pytest

from ctxls.core.parts import Image, Segment, Text
from support.chat import PATHS, Chat, file_with
from support.commands import ctxls
from support.messages import image
from support.provider import Call, RefusalError, Reply

pytestmark = pytest.mark.slow

SEEDS = int(os.environ.get("CTXLS_TEST_SEEDS", "6"))
MOST_ROUNDS = 4
MODELS = {
    "anthropic": ["claude-opus-5-5", "claude-sonnet-4-5", "deepseek-v4-pro"],
    "gemini": ["gemini-3-pro"],
    "openai-chat": ["gpt-5", "deepseek-v4-pro", "gemini-3-pro"],
    "openai-responses": ["gpt-5"],
}
PROMPTS = [f"Prompt {number}, in my own words." for number in range(4)]
# No request can do without these.
UNAVOIDABLE = {
    *PROMPTS,
    "user",
    "assistant",
    "model",
    "message",
    "text",
    "input_text",
    "output_text",
    "completed",
}


def conversation(provider, dialect, random):
    """Made without the gateway, which so cannot tell what the provider used to take."""
    chat, picture = Chat(provider.url, dialect, model=random.choice(MODELS[dialect])), image()
    parts = Image(picture["mimeType"], picture["data"]), Text(PROMPTS[0])
    chat.history.append(chat.dialect.encode([Segment("user", parts)]))
    for number, prompt in enumerate(PROMPTS[1:]):
        names = [f"{number}{letter}" for letter in "ab"[: random.randint(1, 2)]]
        calls = [Call(f"tool{name}", {"path": f"file{name}"}, f"call_{name}") for name in names]
        provider.script(Reply(f"Saying {number}.", calls, f"Thinking {number}."))
        provider.script(Reply(f"Saying done {number}.", thinking=f"Thinking more {number}."))
        assert chat.say(output=f"Saying output {number}.").status == 200
        assert chat.say().status == 200
        chat.add(prompt)
    return chat


def objects(value, path=()):
    if isinstance(value, dict):
        yield path, value
    if isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from objects(each, (*path, key))


def planted_member(history, random, has_place):
    """A name and a value, that the history has or is given here."""
    if random.random() < 0.25:
        random.choice([each for path, each in objects(history) if len(path) in (1, 3)])["x7"] = "on"
        return "x7", "on"
    members = [
        (name, value)
        for _, each in objects(history)
        for name, value in each.items()
        if isinstance(value, str) and value and value not in UNAVOIDABLE
        # Plain text keeps every word, so a rule on old words has to say where they are.
        if has_place or not value.startswith("Saying")
    ]
    return random.choice(members)


def place_of(dialect, path):
    if dialect == "anthropic":
        return ".".join(map(str, ("messages", *path)))
    start = {"gemini": "contents", "openai-chat": "messages", "openai-responses": "input"}[dialect]
    return start + "".join(f"[{each}]" if isinstance(each, int) else f".{each}" for each in path)


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("has_place", [True, False], ids=["placed", "unplaced"])
@pytest.mark.parametrize("dialect", MODELS)
def test_there_is_a_way_out(gateway, base, provider, dialect, has_place, seed):
    random = Random(f"{dialect} {has_place} {seed}")
    chat = conversation(provider, dialect, random)
    chat.url = base + PATHS[dialect]
    name, value = planted_member(chat.history, random, has_place)

    def rule(request):
        for path, each in objects(request.messages):
            if each.get(name) == value:
                place = f"{place_of(dialect, path)}: " * has_place
                raise RefusalError("planted", f"{place}This is not allowed.")

    provider.rules.append(rule)
    assert chat.say().status == 400
    said = []
    for _ in range(MOST_ROUNDS):
        gateway.wait_until_stored()
        said.append(ctxls("check", "--fix", "--unsafe-fixes", file_with(PROMPTS[-1])))
        if chat.say().status == 200:
            break
    assert not provider.requests[-1].refusal, (name, value, said)
    assert {refusal.rule for refusal in provider.refusals} == {"planted"}
    assert chat.say("And then?").status == 200
    assert all(prompt in json.dumps(provider.requests[-1].messages) for prompt in PROMPTS)


def test_plain_text_suits_a_template_that_knows_only_alternating_roles(gateway, base, provider):
    chat = Chat(base + PATHS["openai-chat"], "openai-chat", model="gemma-3")
    provider.script(Reply("Looking.", [Call("read", {"path": name}) for name in "ab"]))
    assert chat.say(PROMPTS[0], output="High tide.").status == 200
    chat.add(PROMPTS[1])

    def rule(request):
        roles = [each["role"] for each in request.messages if each["role"] != "system"]
        if "tool" in roles or any(one == other for one, other in pairwise(roles)):
            raise RefusalError("planted", "Conversation roles must alternate user/assistant/...")

    provider.rules.append(rule)
    for _ in range(MOST_ROUNDS + 1):
        if chat.say().status == 200:
            break
        gateway.wait_until_stored()
        ctxls("check", "--fix", "--unsafe-fixes", file_with(PROMPTS[1]))
    sent = provider.requests[-1]
    assert not sent.refusal
    assert all(text in sent.text for text in [*PROMPTS[:2], "High tide."])
