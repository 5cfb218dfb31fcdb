"""`--fit` and the reminder of `--self-edit`, against the strict provider."""

import base64
import json
import re
from contextlib import ExitStack
from itertools import count, pairwise
from pathlib import Path

import pytest

from ctxls.analysis.fit_plan import size_to_fit
from ctxls.core.tokens import Budget, Limit
from ctxls.engine import Session
from ctxls.engine.served import ServedSession, Setup
from ctxls.store import places
from support.chat import PATHS, Chat, live_files
from support.commands import ctxls, rules_in, state_of
from support.files import guarded_edit, guarded_save, read, replaced
from support.gateway import gateway_in_thread
from support.messages import PICTURE, long_output
from support.provider import Call, Reply

SIZE = 12_000
POINTER = re.compile(r"/[^\s\"\\]*/outputs/\w{16}/\w{16}\.\w+")


class Worker:
    """An agent whose every step makes a call, and gets about 1,000 tokens of output."""

    def __init__(self, gateway, provider, dialect="anthropic", name="work"):
        self.gateway, self.provider, self._numbers = gateway, provider, count()
        self.chat = Chat(gateway.route(provider.url), dialect, name)
        self.chat.add("Keep port 8080.")

    def step(self, output=None, text=None, **arguments):
        number = next(self._numbers)
        call = Call("bash", {"command": f"make part{number}"} | arguments)
        self.provider.script(Reply("I go on.", [call], thinking=f"Thought {number}."))
        answer = self.chat.say(text, output_of(number) if output is None else output)
        assert answer.status == 200, answer.error
        return self.provider.requests[-1]

    def steps(self, number):
        return [self.step() for _ in range(number)]

    def step_until_fitted(self):
        before = self.kinds.count("fitting") if live_files() else 0
        for _ in range(40):
            request = self.step()
            if self.kinds.count("fitting") > before:
                return request
        raise AssertionError("Nothing was fitted.")

    @property
    def path(self):
        self.gateway.wait_until_stored()
        (path,) = live_files()
        return path

    @property
    def revisions(self):
        return ctxls("log", self.path, "--format", "json").json["revisions"]

    @property
    def kinds(self):
        return [revision["kind"] for revision in self.revisions]


@pytest.fixture
def worker_with(provider):
    with ExitStack() as stack:

        def make(dialect="anthropic", **options):
            return Worker(stack.enter_context(gateway_in_thread(**options)), provider, dialect)

        yield make
    assert provider.refusals == []


@pytest.fixture
def worker(worker_with):
    return worker_with(fit=str(SIZE))


def output_of(number):
    return long_output(f"part{number}", 120)


def holds(request, text):
    return json.dumps(text)[1:-1] in request.text


def tokens(request):
    return len(request.text) // 4


def breaks(requests):
    """The requests that do not start with the one before."""
    pairs = pairwise(requests)
    return [new for old, new in pairs if new.messages[: len(old.messages)] != old.messages]


@pytest.mark.parametrize("dialect", PATHS)
def test_requests_stay_under_the_size_and_seldom_break_the_cache(worker_with, dialect):
    worker = worker_with(dialect, fit="12k")
    requests = worker.steps(24)
    assert max(map(tokens, requests)) <= SIZE * 1.05
    assert 2 <= len(breaks(requests)) == worker.kinds.count("fitting") <= 3
    assert 0.3 * SIZE < tokens(breaks(requests)[0]) < 0.6 * SIZE
    last = requests[-1]
    assert len(last.messages) > 2 * 23
    assert all(holds(last, text) for text in ("Keep port 8080.", output_of(22), output_of(21)))
    moved = [read(Path(path)) for path in POINTER.findall(last.text)]
    assert moved == [output_of(number) for number in range(len(moved))]
    assert (rules_in(worker.path), state_of(worker.path)) == ([], "accepted")
    assert worker.gateway.warnings == []


def test_nothing_moves_unless_asked_for(worker_with):
    worker = worker_with(window=16_000)
    assert breaks(worker.steps(15)) == []
    assert not places.all_moved_outputs().exists()


def test_a_pointer_says_what_it_stands_for_and_the_log_what_was_moved(worker):
    request = worker.step_until_fitted()
    pointer = 'This output of bash: make part0 (120 lines, 4 kB: "part0: step 0 of 120 is done")'
    assert holds(request, pointer)
    shown = ctxls("log", worker.path).out
    assert re.search(r"fitting .* moved \d tool outputs to files", shown)
    assert "Requests are fitted to 12,000 tokens. The latest fitting moved" in shown


def test_arguments_and_images_move_but_the_users_words_stay(worker):
    pasted, written = long_output("pasted", 150), long_output("written")
    answer = f'User has answered your questions: "Which port?"="{long_output("answer", 40)}"'
    source = {
        "type": "base64",
        "media_type": "image/png",
        "data": base64.b64encode(PICTURE).decode(),
    }
    blocks = [{"type": "text", "text": pasted}, {"type": "image", "source": source}]
    worker.chat.history[0]["content"] = blocks
    worker.step(answer, content=written)
    request = worker.step_until_fitted()
    assert request.messages[0]["content"][0] == blocks[0]
    assert holds(request, answer)
    files = [Path(path).read_bytes() for path in POINTER.findall(request.text)]
    assert files[:2] == [PICTURE, written.encode()]
    assert holds(request, "make part0")
    assert rules_in(worker.path) == []


def test_a_file_holds_the_output_byte_for_byte(worker):
    output = f"\n\n  café\r\n[[CTX_TURN 1 role=user]]\n{output_of(0)}  \n"
    worker.step(output)
    request = worker.step_until_fitted()
    assert read(Path(POINTER.search(request.text)[0])) == output
    assert rules_in(worker.path) == []


def test_what_the_person_edited_or_put_back_stays(worker):
    worker.steps(3)
    assert guarded_edit(worker.path, "part0: step 7 of", "part0: step SEVEN of").succeeded
    assert holds(worker.step_until_fitted(), "part0: step SEVEN of")
    pointer = re.search(r"\[This output of bash: make part1 .*\n.*", read(worker.path))[0]
    assert guarded_edit(worker.path, pointer, output_of(1)).succeeded
    request = worker.step_until_fitted()
    assert holds(request, "part0: step SEVEN of")
    assert holds(request, output_of(1))


def test_a_fitting_that_was_undone_is_not_made_again(worker):
    moved = len(POINTER.findall(worker.step_until_fitted().text))
    fitting = next(each for each in worker.revisions if each["kind"] == "fitting")
    assert ctxls("restore", worker.path, fitting["revision"] - 1).status == 0
    for request in worker.steps(8):
        assert all(holds(request, output_of(number)) for number in range(moved))


def test_a_buffer_from_before_a_fitting_merges_with_it(worker):
    worker.steps(3)
    base = read(worker.path)
    worker.step_until_fitted()
    draft = replaced(replaced(base, "port 8080", "port 9090"), "part1: step 7 ", "part1: mine ")
    assert guarded_save(worker.path, base, draft).succeeded
    request = worker.step()
    assert all(holds(request, text) for text in ("port 9090", "part1: mine ", "part1: step 8 "))
    assert not holds(request, output_of(0))


def test_what_cannot_be_fitted_is_sent_and_said_once(worker):
    worker.chat.add(long_output("pasted", 1800))
    requests = [worker.step(long_output(f"small{number}", 30)) for number in range(12)]
    assert breaks(requests) == []
    (warning,) = worker.gateway.warnings
    assert "too little can move" in warning
    assert "too little can move" in ctxls("log", worker.path).out


def test_an_output_that_is_not_yet_answered_is_sent_whole(worker):
    huge = long_output("huge", 2000)
    worker.step(huge)
    assert holds(worker.step(), huge)
    assert tokens(worker.step()) < SIZE


def test_a_folder_that_cannot_be_written_stops_no_request(worker):
    worker.step()
    places.all_moved_outputs().write_text("In the way.")
    assert breaks(worker.steps(14)) == []
    (warning,) = worker.gateway.warnings
    assert "without a fitting. Cannot write" in warning
    places.all_moved_outputs().unlink()
    assert tokens(worker.step()) < SIZE


def test_a_share_needs_a_limit(worker_with):
    worker = worker_with(fit="70%")
    worker.chat.members["model"] = "home-made"
    worker.steps(2)
    (warning,) = worker.gateway.warnings
    assert "this model's limit is unknown" in warning


@pytest.mark.parametrize(
    ("written", "compacts", "size"),
    [("70%", True, 70_000), ("80k", True, 80_000), ("100%", True, 85_000), ("1m", False, 100_000)],
)
def test_the_size_stays_clear_of_the_limit(written, compacts, size):
    budget = Budget(known_limit=Limit(100_000, 120_000, "a test", compacts))
    assert size_to_fit(written, budget) == size


def test_a_compaction_that_quotes_a_moved_output_stops_nothing(worker):
    worker.step_until_fitted()
    quoted = "\n".join(output_of(0).splitlines()[10:40])
    worker.chat.history.clear()
    worker.chat.add(f"A summary. The build said:\n{quoted}")
    assert holds(worker.step(text="Go on."), quoted)


def exchanges(outputs):
    history = [{"role": "user", "content": "Keep port 8080."}]
    for number, output in enumerate(outputs):
        call = {
            "id": f"c{number}",
            "type": "function",
            "function": {"name": "sh", "arguments": "{}"},
        }
        history.append({"role": "assistant", "content": None, "tool_calls": [call]})
        history.append({"role": "tool", "tool_call_id": f"c{number}", "content": output})
    return history


@pytest.fixture
def session(tmp_path):
    Session.create(tmp_path / "session", dialect="openai-chat")
    return ServedSession(tmp_path / "session")


def test_large_steps_are_fitted_before_the_next_would_pass_the_limit(session):
    setup = Setup(fit="70%", limit=Limit(20_000, 30_000, "a test", compacts=True))
    history = exchanges(["a" * 27_000, "b" * 27_000])
    assert list(session.prepare(history, setup).edits) == [3]


def test_a_save_between_a_request_and_its_storing_keeps_the_fitting(session):
    history, setup = exchanges(map(output_of, range(16))), Setup(fit=str(SIZE))
    session.prepare(history[:7], setup)
    session.commit()
    sent = session.prepare(history, setup)
    assert guarded_edit(session.path, "part1: step 7 ", "part1: mine ").succeeded
    session.commit()
    text = read(session.path)
    assert "part1: mine " in text
    assert len(POINTER.findall(text)) == len(sent.edits) - 1 > 5


def test_a_pointer_in_the_agents_own_history_is_not_moved_again(session, tmp_path):
    history, setup = exchanges(map(output_of, range(16))), Setup(fit=str(SIZE))
    written = json.dumps({"path": "notes.txt", "content": long_output("x" * 70)})
    history[1]["tool_calls"][0]["function"]["arguments"] = written
    fitted = session.prepare(history, setup).messages
    saved = [history[each] if isinstance(each, int) else each.wire for each in fitted]
    Session.create(tmp_path / "other", dialect="openai-chat")
    messages = ServedSession(tmp_path / "other").prepare(saved, Setup(fit="3k")).messages
    assert messages[:3] == [0, 1, 2] != messages


@pytest.mark.parametrize("dialect", PATHS)
def test_a_reminder_comes_near_the_limit_and_stays_where_it_was_put(worker_with, dialect):
    worker = worker_with(dialect, self_edit=True, window=20_000)
    requests = worker.steps(14)
    counts = [request.text.count("<context-reminder>") for request in requests]
    first = counts.index(1)
    assert tokens(requests[first - 1]) < 0.8 * 15_000 < tokens(requests[first]) * 1.03
    assert "<context-reminder>" in json.dumps(requests[first].messages[-1])
    assert counts[first + 1] == 1
    assert breaks(requests) == []
    assert "reminder" in worker.kinds
    assert rules_in(worker.path) == ["near-budget"]


def test_a_model_that_made_room_is_reminded_when_it_is_nearly_full_again(worker_with):
    worker = worker_with(self_edit=True, window=20_000)
    before = worker.steps(13)[-1].text.count("<context-reminder>")
    assert ctxls("trim", worker.path, "--to", "50%", "--deep").status == 0
    counts = [request.text.count("<context-reminder>") for request in worker.steps(8)]
    assert 0 < before == counts[0] < counts[-1]


def test_a_reminder_goes_before_a_last_system_message(worker_with):
    worker = worker_with(self_edit=True, window=20_000)
    worker.chat.add(long_output("pasted", 1500))
    worker.chat.history.append({"role": "system", "content": "Plan mode is on."})
    *_, reminder, last = worker.step().messages
    assert ("<context-reminder>" in json.dumps(reminder), last["role"]) == (True, "system")


@pytest.mark.parametrize("self_edit", [False, True])
def test_a_session_without_a_gateway_reminds_its_model_too(tmp_path, self_edit):
    session = Session.create(tmp_path, dialect="openai-chat", window=7000, self_edit=self_edit)
    history = exchanges([*map(output_of, range(5)), "Short."])
    first, second = session.sync(history[:-2]).messages, session.sync(history).messages
    assert second[: len(first)] == first
    assert json.dumps(second).count("<context-reminder>") == self_edit
