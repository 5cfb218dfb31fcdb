"""A saved conversation climbs the ladder too, with a write-back for each rung."""

import pytest

from support.commands import ctxls
from support.transcripts import ClaudeTranscript, opened, written_back

pytestmark = pytest.mark.slow


def conversation(project):
    saved = ClaudeTranscript(project)
    for name, signature in (("old", "c2lnbmVk"), ("new", "bmV3")):
        thinking = {"type": "thinking", "thinking": "Hm.", "signature": signature}
        call = {"type": "tool_use", "id": name, "name": "Bash", "input": {"command": f"cat {name}"}}
        result = {"type": "tool_result", "tool_use_id": name, "content": f"{name.title()} tides."}
        saved.prompt(f"List the {name}.").reply(thinking, call, tokens=900)
        saved.add("user", message={"role": "user", "content": [result]})
    return saved


@pytest.mark.parametrize(
    ("refused", "error", "rounds", "kept"),
    [
        ("c2lnbmVk", "messages.1.content.0: Not this.", 1, '"command": "cat old"'),
        ("bmV3", "Not this.", 1, '"command": "cat new"'),
        ('"command": "cat new"', "Not this.", 2, '"command": "cat old"'),
        ('"command": "cat old"', "Not this.", 3, "Old tides."),
        ('"command": "cat old"', "messages.1.content.1: Not this.", 2, '"command": "cat new"'),
        ("New tides.", "Not these words.", 4, "Old tides."),
    ],
)
def test_each_refusal_that_comes_back_gets_the_next_rung(project, refused, error, rounds, kept):
    saved, prompts = conversation(project), ["List the old.", "List the new."]
    for number in range(rounds):
        assert refused in saved.sent
        prompts.append(f"Try {number}.")
        live = opened(saved.prompt(prompts[-1]).refusal(error).path)
        assert "Fixed" in ctxls("check", "--fix", "--unsafe-fixes", live).err
        written_back(live)
        saved.resume()
    assert refused not in saved.sent
    assert all(text in saved.sent for text in [kept, *prompts])
