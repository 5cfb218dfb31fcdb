"""Conversations with a real agent that runs without ctxls, and what its store holds of them."""

import json

from PIL import Image

from ctxls.agents.table import AGENTS
from support.agents import asks_for_summary
from support.files import read
from support.provider import Call, Reply

FULL = 990_000


def go_on(agent, provider, prompt, resume=True, status=0):
    """Runs the plain agent, and returns its last request."""
    ran = agent.execute([agent.name, *agent.arguments(prompt, resume)])
    assert ran.status == status, ran
    return provider.requests[-1]


def printing(agent, text):
    """The command itself does not hold the text, so that only its output does."""
    return agent.shell(f"echo {text[:2]}''{text[2:]}")


def viewing(agent):
    Image.new("RGB", (8, 8), "red").save(path := agent.project / "red.png")
    tool, argument = {
        "claude": ("Read", "file_path"),
        "codex": ("view_image", "path"),
        "gemini": ("read_file", "file_path"),
        "opencode": ("read", "filePath"),
        "pi": ("read", "path"),
    }[agent.name]
    return Call(tool, {argument: str(path)})


def compact(agent, provider):
    tokens = None if agent.name == "claude" else FULL
    provider.script(Reply("I begin.", [printing(agent, "long ago")], input_tokens=tokens), "Begun.")
    go_on(agent, provider, "Begin.", resume=False)
    if agent.name == "claude":
        go_on(agent, provider, "/compact")
    if agent.name == "gemini":
        with agent.compacting():
            go_on(agent, provider, "Begin again.")
    assert any(map(asks_for_summary, provider.requests))


def work(agent, provider, resume=True, **last_reply):
    parallel = [printing(agent, "the sky is green"), agent.shell("true first-argument")]
    provider.script(
        Reply("I will look upwards.", parallel, thinking="A command will tell."),
        Reply("A needless step.", [printing(agent, "needless output")], thinking="Why not."),
        Reply("", [viewing(agent), agent.shell("seq 30000; exit 3")], thinking="A picture."),
        Reply("All looked at.", thinking="That is all.", **last_reply),
    )
    go_on(agent, provider, "Look at the sky.", resume)


def stored(agent):
    store = AGENTS[agent.name].store(agent.environment)
    return store.read(max(store.conversations(agent.project), key=lambda each: each.modified))


def blocks(messages):
    """Without the differences that the docs name: system messages, packing and cache markers."""
    found = []
    for message in json.loads(json.dumps(messages), object_hook=without_cache_marker):
        content = message.pop("content", None) or message.pop("parts", None)
        content = [{"type": "text", "text": content}] if isinstance(content, str) else content
        found += [(message, block) for block in content or [None]]
    return [each for each in found if each[0].get("role") != "system"]


def without_cache_marker(block):
    return {name: value for name, value in block.items() if name != "cache_control"}


def history_of_next_request(agent, provider):
    """Pi's messages are its own, so an extension writes down those that it is about to send."""
    if agent.name != "pi":
        messages = go_on(agent, provider, "And now?").messages
        if agent.name == "gemini":
            assert messages[0]["parts"].pop(0)["text"].startswith("<session_context>")
        return messages[1:] if agent.name == "codex" else messages  # Its base instructions.
    copy, extension = agent.home / "context.json", agent.home / "copy.ts"
    extension.write_text(f"""
        import {{ writeFileSync }} from "node:fs";
        export default (pi) => pi.on("context_with_system", ({{ messages }}) => {{
          writeFileSync({json.dumps(str(copy))}, JSON.stringify(messages));
        }});
    """)
    assert agent.execute(["pi", "-e", extension, *agent.arguments("And now?", True)]).status == 0
    return json.loads(read(copy))


def assert_equals_next_request(agent, provider):
    transcript = stored(agent)
    opened = blocks([message.wire for message in transcript.messages])
    sent = blocks(history_of_next_request(agent, provider))
    if agent.name == "claude" and opened[-1][0]["role"] == "user":
        opened[-1][1]["text"] += "\n"  # It joins an unanswered prompt to the next one.
    assert sent[: len(opened)] == opened
    assert "And now?" in json.dumps(sent[len(opened) :])
    assert all(each[0].get("role") in ("user", "developer") for each in sent[len(opened) :])
    return transcript
