"""The person's change of a text, applied to what the agent has made of it."""

import os
from random import Random

import pytest

from ctxls.conversation.text_patch import patch

CLOCK = "It is 10:0{}. The key is {}."
CASES = {
    "a line is added inside": ("a\nsecret\nc", "a\nx\nc", ["a\nNEW\nsecret\nc"], ["a\nNEW\nx\nc"]),
    "lines are added in what is deleted": ("a\nb\nc", "", ["a\nNEW\nb\nN2\nc"], ["NEW\nN2"]),
    "lines are added in what is rewritten": ("a\nb\nc", "x", ["a\nNEW\nb\nc"], ["x\nNEW"]),
    "wrapped in its line": (
        "it is green",
        "it is blue",
        ["<q>it is green</q>"],
        ["<q>it is blue</q>"],
    ),
    "only the wrapper is left": ("it is green", "", ["<q>it is green</q>"], [""]),
    "quoted": ("it is green", "Hi", ["user: it is green\nbot: ok"], ["user: Hi\nbot: ok"]),
    "quoted and deleted": ("it is green", "", ["One. it is green\nTwo."], ["One. \nTwo."]),
    "a clock beside the change": (
        CLOCK.format(1, "hunter2"),
        CLOCK.format(1, "gone"),
        [CLOCK.format(2, "hunter2")],
        [CLOCK.format(2, "gone")],
    ),
    "a clock in what is deleted": (CLOCK.format(1, "x"), "", [CLOCK.format(2, "x")], [""]),
    "split between lines": (
        "one\ntwo\n\nthree\nfour",
        "one\nfour\nfive",
        ["<r>\none\ntwo\n</r>", "<r>\nthree\nfour\n</r>"],
        ["<r>\none\n</r>", "<r>\nfour\nfive\n</r>"],
    ),
    "split in a line": (
        "The first sentence is here. The second is secret.",
        "The first sentence is here.",
        ["The first sentence is here.", "The second is secret."],
        ["The first sentence is here.", ""],
    ),
    "words are added at the end": ("one", "one\ntwo", ["one", "next"], ["one\ntwo", "next"]),
    "an unrelated text": ("Run it.", "Walk it.", ["So. Run with it."], ["So. Run with it."]),
    "a part of a word is no match": ("go", "stop", ["a good idea"], ["a good idea"]),
}


@pytest.mark.parametrize(("original", "edited", "texts", "expected"), CASES.values(), ids=CASES)
def test_a_change_is_applied(original, edited, texts, expected):
    assert patch(original, edited, texts).texts == expected


@pytest.mark.parametrize("seed", range(int(os.environ.get("CTXLS_TEST_SEEDS", "20"))))
def test_each_side_keeps_its_lines_and_removed_lines_go(seed):
    random = Random(seed)
    for _ in range(20):
        original = [f"old{n}" for n in range(random.randint(1, 8))]
        edited = [line for line in original if random.random() < 0.6]
        current = list(original)
        for name, lines in (("mine", edited), ("theirs", current)):
            for n in range(random.randint(0, 3)):
                lines.insert(random.randint(0, len(lines)), f"{name}{n}")
        split = random.randint(1, len(current))
        texts = ["\n".join(lines) for lines in (current[:split], current[split:]) if lines]

        merged = "\n".join(patch("\n".join(original), "\n".join(edited), texts).texts).split()
        assert [line for line in merged if "theirs" not in line] == edited
        assert [line for line in merged if "mine" not in line] == [
            line for line in current if line in edited or line not in original
        ]


def test_a_text_that_the_agent_left_alone_becomes_exactly_the_edited_one():
    random, words = Random(0), ["a", "bb", "the longer one", " ", " ", "\n", "\n\n", ".", "é"]
    for _ in range(500):
        original, edited = (f"x{''.join(random.choices(words, k=9))}y" for _ in range(2))
        assert patch(original, edited, [original]).texts == [edited]
