"""An edit stays in its own conversation, and goes wherever that goes."""

import json
import os
import threading
from pathlib import Path

import pytest

from support.chat import Chat, file_with, live_files
from support.commands import ctxls
from support.files import guarded_edit, publish, read
from support.gateway import eventually, gateway_in_thread, post
from support.provider import Call, Reply

named_or_not = pytest.mark.parametrize("names", ["AB", [None, None]], ids=["named", "unnamed"])
EXAMPLE = [
    {"role": "user", "content": "Example: which port does the database listen on?"},
    {"role": "assistant", "content": "It listens on port 5432, as its settings file says."},
]
TEMPLATE = "You triage tickets for the payments team.\nTicket: {}\nName its likely cause."
ASKS_FOR_SUMMARY = "Your task is to create a detailed summary of the conversation so far."


@pytest.fixture
def say(provider):
    """Each reply is unlike any other, as a model's are. Returns what the provider got."""

    def say(chat, text=None):
        provider.script(f"This is reply {len(provider.requests)}, and it is like no other.")
        answer = chat.say(text)
        assert answer.status == 200, answer.error
        return provider.requests[-1].text

    return say


def edit(old, new, *others):
    path = file_with(old, *others)
    assert guarded_edit(path, old, new).succeeded
    return path


@named_or_not
def test_a_shared_example_carries_no_note_and_no_error(base, say, names):
    first, second = (Chat(base, name=name, history=EXAMPLE) for name in names)
    say(first, "Which port does the cache use?")
    path = file_with("the cache")
    assert ctxls("cut", path, "3-4", "--note", "PRIVATE").status == 0
    assert "PRIVATE" in say(first, "Go on.")
    publish(path, read(path).replace("Go on.", "[[CTX_IMAGE 1234]]"))
    assert "PRIVATE" not in say(second, "Which port does the queue use?")


@named_or_not
def test_a_template_carries_no_edit(base, say, names):
    first, second = (Chat(base, name=name) for name in names)
    say(first, TEMPLATE.format(101))
    edit("101", "the first job's own")
    sent = [say(second, TEMPLATE.format(102)), say(second, "Go on."), say(first, "Go on.")]
    assert ["job's own" in text for text in sent] == [False, False, True]


def test_the_same_first_prompt_starts_another_run(base, provider):
    first, second = Chat(base), Chat(base)
    first.say("Use port 80.")
    edit("port 80", "port 443")
    for chat, text in ((second, "Use port 80."), (second, "Go on."), (first, "And on.")):
        chat.say(text)
    assert ["port 443" in each.text for each in provider.requests] == [False, False, False, True]
    assert len(live_files()) == 2


def test_twins_that_start_at_once_get_a_file_each(base, provider):
    answered = threading.Event()
    provider.script(Reply("One.", hold=answered), Reply("Two.", hold=answered))
    twins = [Chat(base), Chat(base)]
    connections = [twin.start("Use port 80.") for twin in twins]
    eventually(lambda: len(provider.requests) == 2)
    answered.set()
    assert [t.finish(c).status for t, c in zip(twins, connections, strict=True)] == [200, 200]
    assert file_with("One.") != file_with("Two.")


@named_or_not
def test_a_fork_inherits_only_what_it_shares(base, say, names):
    chat = Chat(base, name=names[0])
    say(chat, "Use port 80.")
    fork = chat.branch(names[1])
    say(chat, "The password is in the old wiki, on the page about backups.")
    say(chat, "Go on.")
    assert ctxls("cut", edit("port 80", "port 443"), "3-4", "--note", "PRIVATE").status == 0
    assert "PRIVATE" not in say(fork, "Try TLS.")
    sent = say(fork, "The password is in the old wiki, on the page about backups.")
    assert [text in sent for text in ("port 443", "PRIVATE", "old wiki")] == [True, False, True]


def test_a_note_that_lies_dormant_in_the_source_stays_so_in_its_fork(base, say):
    chat = Chat(base)
    say(chat, "Use port 80.")
    rewound = chat.branch()
    say(chat, "Try TLS.")
    path = file_with("Try TLS.", "reply 1,")
    publish(path, read(path) + "[[CTX_TURN 9 role=user]]\nPRIVATE\n")
    assert "PRIVATE" in say(chat, "Go on.")
    assert "PRIVATE" not in say(rewound, "Try a proxy.") + say(rewound.branch("fork"), "Go on.")


def test_a_fork_gets_no_edit_of_its_sibling(base, say):
    chat = Chat(base, name="source")
    say(chat, "Use port 80.")
    first, second = chat.branch("first"), chat.branch("second")
    say(chat, "Go on.")
    say(first, "Try TLS.")
    edit("port 80", "port 443", "Try TLS.")
    assert "port 443" not in say(second, "Try a proxy.")


def test_two_replies_to_one_request_each_go_on_in_a_file_of_their_own(base, say):
    chat = Chat(base)
    say(chat, "Use port 80.")
    twin = chat.branch()
    for text in ("yes", "Go on."):
        say(chat, text)
        say(twin, text)
    edit("port 80", "port 443", "reply 1,")
    assert ["port 443" in say(each, "And now?") for each in (chat, twin)] == [True, False]


def test_a_rewind_that_fits_both_halves_of_a_split_stops_if_their_edits_differ(base, say):
    chat = Chat(base)
    say(chat, "Use port 80.")
    fork, rewound = chat.branch(), chat.branch()
    for text in ("Try TLS", "Go on"):
        say(chat, f"{text} here.")
        say(fork, f"{text} there.")
    edit("port 80", "port 443", "TLS there")
    assert "their edits differ" in rewound.say("Try a proxy.").error


@pytest.mark.parametrize("proof", ["random ID", "header", "counter"])
def test_an_imported_history_is_forked_only_on_proof(base, say, proof):
    call_id = "toolu_01Xk9fQ2mB7zR4tVw8LcN3pE" if proof == "random ID" else "toolu_0000000000000001"
    call = {"type": "tool_use", "id": call_id, "name": "bash", "input": {}}
    result = {"type": "tool_result", "tool_use_id": call_id, "content": "The sky is green."}
    history = [
        EXAMPLE[0],
        {"role": "assistant", "content": [call]},
        {"role": "user", "content": [result]},
    ]
    say(Chat(base, name="source", history=history))
    edit("is green", "is blue")
    fork = Chat(base, name="fork", history=history)
    fork.headers |= {"x-ctxls-forked-from": "source"} if proof == "header" else {}
    assert ("is blue" in say(fork)) == (proof != "counter")


def test_a_fork_that_is_compacted_at_once_keeps_the_edits(base, provider, say):
    chat = Chat(base)
    chat.headers = {"x-claude-code-session-id": "source"}
    say(chat, "Use port 80.")
    provider.script(Reply("Looking.", [Call("bash", {})]))
    chat.say("Look.", output="The sky over the harbour is green today.")
    say(chat)
    edit("port 80", "port 443")
    edit("is green", "is blue")
    summary = Chat(base, history=chat.history[:2])
    summary.headers = {"x-claude-code-session-id": "fork"}
    assert "port 443" in say(summary, ASKS_FOR_SUMMARY)
    summary.history = [{"role": "user", "content": "Summary."}, *chat.history[3:]]
    assert "is blue" in say(summary, "Go on.")


def test_a_window_slides_while_a_twin_runs(base, say):
    twins = [Chat(base), Chat(base)]
    for step in range(6):
        for twin in twins:
            twin.history = twin.history[-4:]
            sent = say(twin, f"Step {step} of the checklist that every job goes through.")
            assert ("Skip" in sent) == (twin is twins[0] and step in (3, 4))
        if step == 2:
            edit("Step 2 of", "Skip 2 of", twins[0].history[-1]["content"][0]["text"])
    assert len(live_files()) == 2


def test_a_rewind_to_before_a_compaction_wakes_the_edit(base, say):
    chat = Chat(base)
    say(chat, "Use port 80.")
    before = chat.branch()
    say(chat, "Now migrate the database, and tell me how long it took.")
    edit("port 80", "port 443")
    chat.history[:2] = [{"role": "user", "content": "Summary."}]
    say(chat, "Go on.")
    assert "port 443" in say(before, "Try again.")
    assert len(live_files()) == 1


def test_a_compaction_that_keeps_only_the_prompts_keeps_their_edits(base, say):
    chat = Chat(base)
    for text in ("Begin.", "Migrate the database with the password swordfish.", "Go on."):
        say(chat, text)
    edit("swordfish", "from the vault")
    chat.history = chat.history[::2]
    assert "swordfish" not in say(chat, "Summary.")


def test_a_clock_in_the_first_message_is_no_new_conversation(base, provider):
    chat = Chat(base)
    for second, text in enumerate([None, "yes", "yes"]):
        prompt = f"It is Friday, 12:00:0{second}.\nDrop the old tables when you are done."
        chat.history[:1] = [{"role": "user", "content": prompt}]
        chat.say(text)
        if not second:
            edit("Drop the old", "Keep the old")
    assert ["Drop the old" in each.text for each in provider.requests] == [True, False, False]
    assert len(live_files()) == 1


@pytest.mark.parametrize("damage", [b"", b"damaged" * 1000], ids=["empty", "corrupt"])
def test_the_index_is_rebuilt_from_the_ledgers(provider, say, damage):
    with gateway_in_thread() as gateway:
        chat = Chat(gateway.route(provider.url))
        say(chat, "Use port 80.")
    edit("port 80", "port 443")
    (index,) = Path(os.environ["CTXLS_STATE_DIR"]).glob("conversations/.index*")
    index.write_bytes(damage)
    with gateway_in_thread() as gateway:
        assert "port 443" in say(Chat(gateway.route(provider.url), history=chat.history), "Go on.")
    assert len(live_files()) == 1


def test_a_thread_for_a_title_is_no_conversation(base):
    chat = Chat(base, "openai-responses")
    chat.add("Name this thread.")
    metadata = json.dumps({"request_kind": "turn", "thread_source": "thread_title"})
    answer = post(chat.url, chat.body, {"thread-id": "title", "x-codex-turn-metadata": metadata})
    assert (answer.status, live_files()) == (200, [])
