"""Which file a request belongs to, and which edits it gets."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.chat import PATHS, Chat, file_with, live_files
from support.commands import checked, ctxls, rules_in, state_of
from support.files import guarded_edit, publish, read
from support.gateway import eventually, gateway_in_thread, post
from support.provider import Call, Reply

each_dialect = pytest.mark.parametrize("dialect", PATHS)
named_or_not = pytest.mark.parametrize("name", ["talk", None], ids=["named", "unnamed"])
TOOLS = [{"name": "bash", "input_schema": {"type": "object"}}]


def edit(old, new, after="Done."):
    path = file_with(old, after)
    assert guarded_edit(path, old, new).succeeded
    return path


@each_dialect
@named_or_not
def test_an_edit_goes_out_with_the_next_request_of_a_tool_loop(base, provider, dialect, name):
    chat = Chat(base, dialect, name)
    calling = [Reply("Looking.", [Call("bash", {"n": n})], f"Thought {n}.") for n in range(3)]
    provider.script(*calling)
    chat.say("Look.", output="The sky is green.")
    chat.say()
    path = edit("is green", "is blue", after='"n": 1')
    assert state_of(path) == "pending"
    chat.say()
    chat.say()

    assert provider.refusals == []
    *_, first, second = provider.requests
    assert ("is blue" in first.text, "is green" in first.text) == (True, False)
    assert second.messages[: len(first.messages)] == first.messages
    assert (file_with("Done."), state_of(path), rules_in(path)) == (path, "accepted", [])
    assert live_files() == [path]


@pytest.mark.parametrize("dialect", PATHS)
def test_a_streamed_reply_is_shown_and_its_usage_is_counted(base, provider, dialect):
    options = {"stream_options": {"include_usage": True}} if dialect == "openai-chat" else {}
    chat = Chat(base, dialect, stream=True, **options)
    chat.add("Hello.")
    provider.script(Reply("Good morning.", input_tokens=9000))
    post(chat.url, chat.body)
    tokens = ctxls("map", file_with("Good morning."), "--format", "json").json["tokens"]
    assert 9000 < tokens < 9100


@named_or_not
def test_edits_outlast_the_gateway(provider, name):
    with gateway_in_thread() as gateway:
        chat = Chat(gateway.route(provider.url), name=name)
        chat.say("Use port 80.")
    edit("port 80", "port 443")
    with gateway_in_thread() as gateway:
        Chat(gateway.route(provider.url), name=name, history=chat.history).say("Go on.")
    assert "port 443" in provider.requests[-1].text
    assert len(live_files()) == 1


def test_conversations_that_say_the_same_keep_their_own_edits(base, provider):
    first, second = Chat(base, name="first"), Chat(base, name="second")
    first.say("yes")
    edit("yes", "no")
    for chat in (second, first, second):
        chat.say("yes")
    assert ['"no"' in request.text for request in provider.requests] == [0, 0, 1, 0]


def test_a_fork_under_a_new_id_inherits_edits_and_then_has_its_own(base, provider):
    chat = Chat(base, name="old")
    chat.say("Use port 80.")
    old = edit("port 80", "port 443")
    fork = chat.branch("new")
    fork.say("Try TLS.")
    assert "port 443" in provider.requests[-1].text
    new = file_with("Try TLS.")
    assert guarded_edit(new, "port 443", "port 8443").succeeded
    chat.say("Go on.")
    assert (new != old, "port 443" in provider.requests[-1].text) == (True, True)


def test_a_rewind_without_an_id_stays_in_its_file(base, provider):
    chat = Chat(base)
    chat.say("Use port 80.")
    rewound = chat.branch()
    chat.say("First try.")
    path = edit("port 80", "port 443", after="First try.")
    rewound.say("Second try.")
    rewound.say("Go on.")
    assert (file_with("Second try.", "Go on."), live_files()) == (path, [path])
    assert "port 443" in provider.requests[-1].text


def test_two_histories_that_part_and_both_go_on_get_a_file_each(base, provider):
    left = Chat(base)
    left.say("Use port 80.")
    path = edit("port 80", "port 443")
    right = left.branch()
    left.say("Go left.")
    right.say("Go right.")
    left.say("yes")
    right.say("yes")
    assert file_with("Go left.", "yes") == path != file_with("Go right.", "yes")

    assert guarded_edit(path, "yes", "no").succeeded
    left.say("More.")
    right.say("More.")
    *_, of_left, of_right = (request.text for request in provider.requests)
    assert [text in of_left for text in ("port 443", '"no"', "Go right.")] == [1, 1, 0]
    assert [text in of_right for text in ("port 443", '"no"', "Go left.")] == [1, 0, 0]
    assert len(live_files()) == 2


def test_a_compaction_without_an_id_keeps_the_edits_of_what_it_keeps(base, provider):
    chat = Chat(base)
    chat.say("Begin.")
    provider.script("The migration has run, and all forty tables are in place.")
    chat.say("Migrate the database with the password swordfish.")
    path = edit("swordfish", "from the vault", after="forty")
    compacted = Chat(base)
    compacted.add("Summary.")
    compacted.history += chat.history[2:]
    compacted.say("Go on.")
    assert "swordfish" not in provider.requests[-1].text
    assert (file_with("Summary."), live_files()) == (path, [path])


@pytest.mark.parametrize("ending", ["", "/count_tokens"])
def test_a_side_request_gets_the_edits_and_leaves_the_file(base, provider, ending):
    chat = Chat(base, name="talk", tools=TOOLS)
    chat.say("Use port 80.")
    path = edit("port 80", "port 443")
    before, body = read(path), {"model": "small", "messages": chat.history[:1]}
    assert post(chat.url + ending, body, chat.headers).status == 200
    assert "port 443" in provider.requests[-1].text
    assert read(path) == before


def test_a_history_on_the_provider_passes_and_the_status_says_why(base, provider):
    chat = Chat(base, "openai-responses")
    first = chat.say("Hello.").json["id"]
    body = json.dumps({"model": "m", "previous_response_id": first, "input": "More."}).encode()
    post(chat.url, body)
    assert provider.requests[-1].raw == body
    path = file_with("Hello.")
    eventually(lambda: "previous_response_id" in ctxls("log", path).out)


@each_dialect
def test_an_invalid_file_is_refused_in_the_provider_s_shape(base, provider, dialect):
    chat = Chat(base, dialect)
    chat.say("Hello.")
    path = file_with("Done.")
    valid = read(path)
    publish(path, valid.replace("Hello.", "[[CTX_IMAGE 1234]]"))
    answer = chat.say("Go on.")
    shape = (
        {"status": "INVALID_ARGUMENT"} if dialect == "gemini" else {"type": "invalid_request_error"}
    )
    assert answer.status == 400
    assert answer.json["error"].items() >= shape.items()
    assert f"{path}, line 2" in answer.error
    assert (len(provider.requests), checked(path)["verdict"]) == (1, "rejected")
    publish(path, valid)
    assert chat.say().status == 200


@each_dialect
def test_self_edit_adds_one_lasting_prompt(provider, dialect):
    with gateway_in_thread(self_edit=True) as gateway:
        chat = Chat(gateway.route(provider.url), dialect)
        provider.script(Reply("Hm.", thinking="Kept."))
        chat.say("Hello.")
        chat.say("Go on.")
    (path,) = live_files()
    assert [request.text.count(f"map {path}") for request in provider.requests] == [1, 1]
    assert (provider.refusals, "Kept." in provider.requests[-1].text) == ([], True)
    assert f"map {path}" not in read(path)


@pytest.mark.parametrize(
    ("option", "model", "limit"), [(None, "gpt-4o", 111_616), (8000, "x", 6000)]
)
def test_the_window_is_given_or_known(provider, option, model, limit):
    with gateway_in_thread(window=option) as gateway:
        Chat(gateway.route(provider.url), "openai-chat", model=model).say("Hello.")
    assert ctxls("map", *live_files(), "--format", "json").json["limit"] == limit


def test_a_small_conversation_is_in_its_file_before_the_agent_goes_on(base, provider):
    seen = []
    provider.script(lambda request: seen.append(read(*live_files())) or "Good morning.")
    Chat(base).say("Hello.")
    assert ("Hello." in seen[0], "Good morning." in read(*live_files())) == (True, True)


@pytest.mark.parametrize("is_named", [True, False])
def test_many_conversations_at_once_keep_their_own_edits(gateway, base, provider, is_named):
    def converse(number):
        chat = Chat(base, name=f"talk {number}" if is_named else None)
        chat.say(f"Task <{number}>. " + "long " * 60_000 * (number == 0))
        edit(f"Task <{number}>", f"Job <{number}>")
        return [chat.say("yes").status for _ in range(2)]

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(converse, range(6))) == [[200, 200]] * 6
    gateway.wait_until_stored()
    assert [read(path).count("Done.") for path in live_files()] == [3] * 6
    assert sum("Job <" in request.text for request in provider.requests) == 12
