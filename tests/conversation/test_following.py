"""An edit follows its part through the agent's rewrites, or else stops the request."""

import pytest

from conversation.dialogue import Dialogue, assistant, call, reminder, result, system, user

SECRET = "The staging database is at db7.internal, and its password is correct-horse."
TASK = f"Mend the importer.\n{SECRET}\nThen run the tests."
MENDED = "Mend the importer.\nThen run the tests."
REPLY, NEXT = assistant("I have looked at the importer, and it is mended."), user("Go on.")
TAIL = [["I have looked at the importer, and it is mended."], ["Go on."]]
RULES = "Work in /projects/tides.\n\nToday is a Friday."
PICTURE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}


def without_secret(*history):
    dialogue = Dialogue(*history)
    dialogue.replace(f"{SECRET}\n", "")
    return dialogue


REWRITES = {
    "a line is added": (
        [user(TASK.replace("Then", "Hint.\nThen"))],
        [[MENDED.replace("Then", "Hint.\nThen")]],
    ),
    "wrapped": ([user(f"<task>{TASK}</task>")], [[f"<task>{MENDED}</task>"]]),
    "blocks around it": ([user("One.", TASK, "Two.")], [["One.", MENDED, "Two."]]),
    "split into blocks": ([user(*TASK.split("\n"))], [MENDED.split("\n")]),
    "split into messages": (list(map(user, TASK.split("\n"))), [[x] for x in MENDED.split("\n")]),
    "another role": ([user("Hello."), assistant(TASK)], [["Hello."], [MENDED]]),
}


@pytest.mark.parametrize(("rewritten", "sent"), REWRITES.values(), ids=REWRITES)
def test_an_edit_follows_a_rewrite_and_back(rewritten, sent):
    dialogue = without_secret(user(TASK), REPLY, NEXT)
    assert dialogue.request(*rewritten, REPLY, NEXT) == [*sent, *TAIL]
    assert dialogue.request(*rewritten, REPLY, NEXT, REPLY, NEXT) == [*sent, *TAIL, *TAIL]
    assert dialogue.request(user(TASK), REPLY, NEXT) == [[MENDED], *TAIL]


@pytest.mark.parametrize("edited", [0, 1])
@pytest.mark.parametrize("merged", [user("red", "green"), user("red\n\ngreen")])
def test_even_a_short_edit_follows_a_merge(edited, merged):
    dialogue = Dialogue(user("red"), user("green"), REPLY, NEXT)
    dialogue.replace(["red", "green"][edited], "blue")
    first, *_ = dialogue.request(merged, REPLY, NEXT)
    assert " ".join(first).split() == [["blue", "green"], ["red", "blue"]][edited]


def test_an_edit_outlasts_the_folding_of_system_messages():
    dialogue = Dialogue(user("green"), system(RULES), REPLY, NEXT)
    dialogue.replace("green", "blue")
    folded = list(map(reminder, RULES.split("\n\n")))
    assert dialogue.request(user(*folded, "green"), REPLY, NEXT) == [[*folded, "blue"], *TAIL]
    unfolded = dialogue.request(user("green"), system(RULES), REPLY, NEXT)
    assert unfolded == [["blue"], [RULES], *TAIL]


def test_a_deleted_prompt_leaves_what_the_agent_folds_into_it():
    dialogue = Dialogue(user("Hi."), assistant("Hello."), user(TASK), REPLY, NEXT)
    dialogue.delete(2)
    sent = dialogue.request(
        user("Hi."), assistant("Hello."), user(reminder("Hint."), TASK), REPLY, NEXT
    )
    assert sent == [["Hi."], ["Hello."], [reminder("Hint.")], *TAIL]


def test_a_reminder_that_takes_a_deleted_one_s_place_is_kept():
    dialogue = Dialogue(user(reminder("Plan first, and change no file yet."), TASK), REPLY, NEXT)
    dialogue.replace(reminder("Plan first, and change no file yet."), "")
    other = "Today is a Friday."
    assert dialogue.request(user(other, TASK), REPLY, NEXT)[0] == [other, TASK]


def test_a_deleted_image_and_an_edited_call_follow_a_merge():
    ran = user(result(1, "ok"))
    dialogue = Dialogue(user("See."), user(PICTURE), assistant("So."), assistant(call(1, a=1)), ran)
    dialogue.replace('"a": 1', '"a": 2')
    dialogue.delete(1)
    dialogue.take(user("See.", PICTURE), assistant("So.", call(1, a=1)), ran)
    assert dialogue.messages == [user("See."), assistant("So.", call(1, a=2)), ran]


def test_an_edit_follows_its_part_to_a_distant_message():
    later = [REPLY, NEXT, assistant("Done."), user("Thanks.")]
    dialogue = without_secret(user("Hello.", TASK), *later)
    sent = dialogue.request(user("Hello."), REPLY, user("Go on.", TASK), *later[2:])
    assert sent[:3] == [["Hello."], TAIL[0], ["Go on.", MENDED]]


@pytest.mark.parametrize("task", ["Say green.", f"{TASK} Say green."])
def test_a_clock_in_the_first_message_moves_on(task):
    dialogue = Dialogue(user(f"10:01. {task}"), REPLY, NEXT)
    dialogue.replace("green", "blue")
    for minute in (2, 3):
        sent = dialogue.request(user(f"10:0{minute}. {task}"), REPLY, NEXT)
        assert sent[0] == [f"10:0{minute}. {task.replace('green', 'blue')}"]


def test_an_edit_is_found_again_after_a_rewind_to_before_a_compaction():
    dialogue = Dialogue(user("green"), REPLY, NEXT, assistant("Done."), user("More."))
    dialogue.replace("green", "blue")
    dialogue.request(user("A summary."), assistant("Done."), user("More."))
    sent = dialogue.request(user(reminder("Hint."), "green"), REPLY, user("Other."))
    assert sent[0] == [reminder("Hint."), "blue"]


def test_an_edit_follows_into_a_quotation_of_the_whole_conversation():
    dialogue = without_secret(user(TASK), REPLY, NEXT)
    quoting = f"Summarise:\nuser: {{}}\nassistant: {TAIL[0][0]}\nuser: Go on."
    assert dialogue.request(user(quoting.format(TASK))) == [[quoting.format(MENDED)]]


def test_an_edit_follows_into_a_request_for_a_title():
    dialogue = without_secret(user(TASK), REPLY, NEXT)
    sent = dialogue.request(user(f"Name this:\n{TASK}"), is_side_request=True)
    assert sent == [[f"Name this:\n{MENDED}"]]


def read(name):
    return [assistant(call(name, command="cat notes")), user(result(name, TASK))]


NEW_EXCHANGES = {
    "a file is read again": [user("Look."), *read(1), REPLY, NEXT, *read(2)],
    "it is typed after a rewind": [user("Look."), *read(1), REPLY, user(TASK)],
    "it is typed as a new first prompt": [user(TASK)],
    "it is attached after a compaction": [user("A summary."), REPLY, user(TASK, "Go on.")],
    "it is attached to the summary": [user("A summary.", TASK)],
    "it is read again in a window that slides": [NEXT, *read(2)],
}


@pytest.mark.parametrize("history", NEW_EXCHANGES.values(), ids=NEW_EXCHANGES)
def test_the_same_words_in_a_new_exchange_go_out(history):
    dialogue = without_secret(user("Look."), *read(1), REPLY, NEXT)
    assert TASK in dialogue.request(*history)[-1]
    assert TASK in dialogue.request(*history, assistant("So."), user("Yes."))[-3]


def test_a_summary_may_repeat_what_another_message_still_says():
    dialogue = without_secret(user(TASK), assistant(f"I see: {SECRET}"), NEXT)
    assert dialogue.request(user(f"A summary. {SECRET}"), NEXT)[0] == [f"A summary. {SECRET}"]


def test_text_that_was_moved_to_a_file_stops_nothing():
    dialogue = Dialogue(user(TASK * 2), REPLY, NEXT)
    dialogue.replace(TASK * 2, f"[Moved to outputs/{'0' * 16}/{'1' * 16}.txt]")
    assert dialogue.request(user(SECRET), REPLY, NEXT)[0]


STOPS = {
    "a summary quotes it": [user(f"They said: {SECRET}"), NEXT],
    "it is spelt otherwise": [user(SECRET.replace(" ", "\\n").replace(",", ";")), REPLY, NEXT],
    "a part of it": [user("A summary."), assistant(SECRET[:45]), NEXT],
    "in the instructions": [system(f"So far: {SECRET}"), NEXT],
    "in a call": [user("Hi."), assistant(call(9, text=SECRET)), user(result(9, "ok")), REPLY, NEXT],
}


@pytest.mark.parametrize("history", STOPS.values(), ids=STOPS)
def test_removed_text_in_an_unknown_older_message_stops_the_request(history):
    dialogue = without_secret(user(f"{TASK}\n{RULES}"), REPLY, NEXT)
    for _ in range(2):
        (item,) = dialogue.take(*history).unplaced
        assert "staging" in "".join(piece.text for piece in item.spelling.pieces)


def test_one_of_two_equal_messages_stops_the_request():
    ok = assistant("ok")
    dialogue = without_secret(user("Hi."), ok, user(TASK), ok, user(TASK), ok, NEXT)
    (item,) = dialogue.take(user("A summary."), user(TASK), assistant("So."), user("Yes.")).unplaced
    assert item.spelling.pieces[0].text == TASK


def test_a_prompt_from_the_same_template_does_not_get_the_edit():
    template = "Read ticket {}, and say in one line what it asks for."
    dialogue = Dialogue(user("Hi."), REPLY, user(template.format(1234)))
    dialogue.replace("1234", "7")
    assert dialogue.request(user("Hi."), REPLY, user(template.format(99)))[2] == [
        template.format(99)
    ]


@pytest.mark.parametrize(
    "opening",
    [
        "This conversation goes on from an earlier one, which is summarised here. {}",
        reminder("These are the instructions of the project, which you must follow.\n{}"),
    ],
)
def test_the_agent_s_stock_phrases_may_come_again(opening):
    dialogue = Dialogue(
        user(opening.format("The importer was read, and then mended.")), REPLY, NEXT
    )
    dialogue.delete(0)
    later = opening.format("All of the exporter's tests have been run since.")
    assert dialogue.request(user(later), assistant("So."), user("Yes."))[0] == [later]


def test_a_short_edit_stays_out_of_the_next_prompt_when_its_own_is_rewritten():
    dialogue = Dialogue(user(TASK), REPLY, user("yes"))
    dialogue.replace("yes", "no")
    later = user(TASK), REPLY, user("yes", reminder("Be brief.")), assistant("And?"), user("yes")
    assert dialogue.request(*later)[2:] == [["no", reminder("Be brief.")], ["And?"], ["yes"]]


def test_a_short_edit_stays_out_of_its_twin_on_another_branch():
    compacted = user("A summary."), user("yes"), assistant("Done."), user("More.")
    dialogue = Dialogue(*compacted)
    dialogue.take(user("yes"))
    dialogue.replace("yes", "no")
    assert dialogue.request(*compacted)[1] == ["yes"]


def test_a_deletion_holds_in_a_first_message_that_is_pinned_and_has_a_clock():
    latest = [user("Look at the exporter too, please."), assistant("It has the same fault.")]
    dialogue = Dialogue(user(f"{TASK}\nIt is 10:01."), REPLY, NEXT, assistant("So."), *latest)
    dialogue.delete(0)
    sent = dialogue.request(user(f"{TASK}\nIt is 10:02."), *latest, user("Mend it."))
    assert len(sent) == 3
