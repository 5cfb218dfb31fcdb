"""Calls and reminders are known by their shape, whichever agent made them."""

import json

import pytest

from ctxls.analysis.call_text import call_lines
from ctxls.core.calls import read_call
from ctxls.core.reminders import find_reminders, own_words

PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n-x = 1\n+x = 2\n*** End Patch"
PATCH_LINES = PATCH.split("\n")
DIFF = ["@@", "-x = 1", "+x = 2"]
OLD, NEW = "x = 1", "x = 2"
CALLS = {
    "a command": ({"command": "pytest -q"}, "pytest -q", [], ["$ pytest -q"]),
    "a command with more": (
        {"cmd": "cd /srv/app && make\nls", "login": False},
        "make ls",
        [],
        ["$ cd /srv/app && make", "│ ls", "· login: false"],
    ),
    "a shell's script": ({"command": ["zsh", "-lc", "ls | wc"]}, "ls | wc", [], ["$ ls | wc"]),
    "words": ({"command": ["python", "-c", "a b"]}, "python -c 'a b'", [], ["$ python -c 'a b'"]),
    "a read": ({"filePath": "a.py", "limit": 5}, "a.py", [], ["· limit: 5"]),
    "a search": ({"pattern": "TODO", "path": "src"}, "TODO", [], ["· pattern: TODO"]),
    "a written file": (
        {"file_path": "a.py", "content": "- one\r\ntwo\n"},
        "a.py",
        ["a.py"],
        ["│ - one", "│ two"],
    ),
    "snake case": (
        {"file_path": "a.py", "old_string": OLD, "new_string": NEW},
        "a.py",
        ["a.py"],
        DIFF,
    ),
    "camel case": ({"path": "a.py", "newText": NEW, "oldText": OLD}, "a.py", ["a.py"], DIFF),
    "several edits": (
        {"path": "a.py", "edits": [{"oldText": OLD, "newText": NEW}] * 2},
        "a.py",
        ["a.py"],
        DIFF * 2,
    ),
    "an operation": (
        {"command": "str_replace", "path": "a.py", "old_str": OLD, "new_str": NEW},
        "a.py",
        ["a.py"],
        ["· command: str_replace", *DIFF],
    ),
    "half an edit": ({"path": "a.py", "oldText": OLD}, "a.py", [], ["· oldText: x = 1"]),
    "a patch as free text": (PATCH, "a.py", ["a.py"], PATCH_LINES),
    "a patch as an argument": ({"patchText": PATCH}, "a.py", ["a.py"], PATCH_LINES),
    "a patch as a word": ({"command": ["apply_patch", PATCH]}, "a.py", ["a.py"], PATCH_LINES),
    "a unified diff": (
        {"diff": "--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@"},
        "a.py",
        ["a.py"],
        ["--- a/a.py", "+++ b/a.py", "@@ -1 +1 @@"],
    ),
    "a patch in code": (
        f"await tools.patch({json.dumps(PATCH)})",
        "a.py",
        ["a.py"],
        ["│ await tools.patch((the patch below))", *PATCH_LINES],
    ),
    "a command in code": ('run({cmd: "ls -l"})', "ls -l", [], ['│ run({cmd: "ls -l"})']),
    "broken JSON": ('{"path": "a', "", [], ['│ {"path": "a']),
    "anything else": ({"todos": [{"done": True}]}, "", [], ['· todos: [{"done": true}]']),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_call_is_named_and_shown_by_its_shape(name):
    arguments, subject, changed, lines = CALLS[name]
    call = read_call("tool", arguments if isinstance(arguments, str) else json.dumps(arguments))
    assert call.outline().name == f"tool: {subject}".removesuffix(": ")
    assert list(call.changed_files) == changed
    assert [line[2:] for line in call_lines(call)][1:] == lines


def test_a_name_keeps_the_end_of_a_path_and_stays_inert():
    path = "C:\\" + "folder\\" * 20 + "chart.py"
    assert read_call("read", json.dumps({"path": path})).outline().name.endswith("\\chart.py")
    command = "echo \x1b[2J ghp_" + "aB3dE6gH9" * 4
    name = read_call("bash", json.dumps({"command": command})).outline().name
    assert "\x1b" not in name
    assert "aB3dE6gH9" * 2 not in name


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("<system-reminder>\nBe brief.\n</system-reminder>\nFix it.", "Fix it."),
        ("Fix it.\r\n<system-reminder>\r\nBe brief.\r\n</system-reminder>\r\n", "Fix it."),
        ("<environment_context>\n  <cwd>/srv</cwd>\n</environment_context>", ""),
        ("<permissions instructions>\nAsk.\n</permissions instructions>", ""),
        ("# AGENTS.md instructions for /srv\n\n<INSTRUCTIONS>\nTest.\n</INSTRUCTIONS>", ""),
        ("<bash-stdout></bash-stdout><bash-stderr>no</bash-stderr>", ""),
        ("<command-name>/model</command-name>\n   <command-args></command-args>", ""),
        ("[Request interrupted by user]", ""),
        ("Tool loaded.", ""),
        ("Tool loaded. Now use it.", "Tool loaded. Now use it."),
        ("<task>\nFix it.\n</task>", "Fix it."),
        ("<user_query>Fix it.</user_query>", "Fix it."),
        ("<my-button>Go</my-button> is too wide", "Go</my-button> is too wide"),
        ("Why is <my-button>Go</my-button>", "Why is <my-button>Go</my-button>"),
        ("<system-reminder> is never closed", "<system-reminder> is never closed"),
        ("Is a -> b?", "Is a -> b?"),
    ],
)
def test_the_persons_own_words(text, words):
    assert own_words(text) == words


def test_tags_that_are_never_closed_are_no_reminders():
    text = "".join(f"<a-{'b' * (n % 50 + 1)}>\n" for n in range(20_000))
    assert list(find_reminders(text)) == []
