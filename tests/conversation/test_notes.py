"""Where a note goes when the agent drops the turns around it."""

import pytest

from conversation.dialogue import Dialogue, assistant, system, user

P1, P2, P3, P4 = (user(f"This is prompt {n}, in words of its own.") for n in range(1, 5))
R1, R2, R3 = (assistant(f"This is reply {n}, in words of its own.") for n in range(1, 4))
HISTORY = [P1, R1, P2, R2, P3]
SUMMARY = user("A summary.")
CASES = {
    "summarised": (2, [SUMMARY, R2, P3], None),
    "summarised, with nothing kept": (2, [SUMMARY, P4], None),
    "summarised, from the very top": (0, [SUMMARY, R2, P3], None),
    "summarised, though the prompts are kept": (1, [P1, P2, P3, SUMMARY, P4], None),
    "summarised, though the first prompt is kept": (1, [P1, SUMMARY, P4], None),
    "kept with its neighbours": (4, [SUMMARY, R2, P3], 2),
    "slid out": (1, [P2, R2, P3, R3, P4], None),
    "at the top of a window that slides": (0, [P2, R2, P3, R3, P4], 0),
    "after a first prompt that stays": (1, [P1, R2, P3, R3, P4], 1),
    "rewound": (4, [P1, R1, P4], 2),
}


@pytest.mark.parametrize(("place", "history", "later_place"), CASES.values(), ids=CASES)
def test_a_note_goes_and_returns_with_its_neighbours(place, history, later_place):
    dialogue = Dialogue(*HISTORY)
    dialogue.note(place, "A note.")

    def place_in(*messages):
        sent = dialogue.request(*messages)
        return sent.index(["A note."]) if ["A note."] in sent else None

    assert place_in(*history) == later_place
    assert place_in(*history, assistant("So."), user("Yes.")) == later_place
    assert place_in(*HISTORY) == place


def test_a_note_stays_when_the_system_message_before_it_is_folded():
    dialogue = Dialogue(P1, R1, P2, system("Be brief."), R2, P3)
    dialogue.note(4, "A note.")
    folded = user("Be brief.", P2["content"][0])
    assert dialogue.request(P1, R1, folded, R2, P3)[3] == ["A note."]
