"""The budget, the reminder, calibration and the way back under the limit."""

import pytest

from ctxls.engine import OverBudgetError, Session
from engine.conversations import each_document, reword, started, texts
from support.commands import ctxls
from support.files import read
from support.messages import assistant, exchange, long_output, user


@each_document
def test_the_budget_covers_instructions_tools_and_headroom(tmp_path, document):
    session = started(tmp_path, user("x" * 2000), document=document, window=2000, headroom=1000)
    bare = session.next_request().tokens
    assert session.next_request(instructions="i" * 400).tokens == bare + 100
    tools = [{"description": "d" * 2000}]
    with pytest.raises(OverBudgetError, match=r"budget of 1,000\. Instructions and tools take"):
        session.next_request(tools=tools)
    assert session.status().tokens > 1000
    session.set_budget(2000, headroom=100)
    assert session.next_request().tokens > bare + 500
    assert session.next_request(instructions="").tokens == bare


@each_document
def test_the_reminder_is_in_one_request_and_never_in_history(tmp_path, document):
    session = started(tmp_path, user("x" * 3000), document=document, window=1000, headroom=0)
    assert len(session.next_request().messages) == 1
    session.append(assistant("y" * 400))
    for _ in range(2):
        *history, reminder = session.next_request().messages
        assert history == session.snapshot().messages == session.audit()
        assert reminder["role"] == "user"
        assert "of the 1,000 tokens" in texts([reminder])[0]
    assert "Reminder" not in read(session.path) + session.view()
    reword(session, "x" * 3000, "x")
    assert texts(session.next_request().messages) == ["x", "y" * 400]


@pytest.mark.parametrize(
    ("document", "largest"), [("text", "turn 5 .*turn 3 "), ("structured", "unit u2 .*unit u1 ")]
)
def test_the_error_names_the_largest_and_a_trim_gets_through(tmp_path, document, largest):
    outputs = [*exchange("a", long_output("lint", 300)), *exchange("b", long_output("test", 900))]
    session = started(tmp_path, user("Fix it."), document=document, window=6000)
    session.append(*outputs)
    with pytest.raises(OverBudgetError, match=largest) as raised:
        session.next_request(instructions="i" * 8000)
    assert "is done" not in str(raised.value)
    assert ctxls("trim", session.path).status == 0
    request = session.next_request()
    assert 2000 < request.tokens <= 4500
    assert texts(request.messages)[0] == "Fix it."
    assert session.audit()[1:] == outputs


@each_document
def test_calibration_learns_the_provider_and_survives_an_edit(tmp_path, document):
    def true_tokens(request):
        return 3000 + sum(map(len, texts(request.messages))) // 2

    def step(number):
        session.append(user(f"{number}:" + "word " * 1000))
        request = session.next_request(instructions="Be brief.")
        tokens = true_tokens(request)
        session.append(assistant("Done.") | {"usage": {"input": 100, "cacheRead": tokens - 100}})
        return request.tokens / tokens

    session = Session.create(tmp_path, document=document)
    assert step(0) < 0.5
    for number in range(1, 5):
        ratio = step(number)
    assert ratio == pytest.approx(1, abs=0.02)

    # The edit comes between a request and its reply, whose usage is that of the unedited text.
    request = session.next_request()
    for number in range(4):
        reword(session, f"{number}:" + "word " * 1000, "Short.")
    session.append(assistant("Done.") | {"usage": {"input": true_tokens(request)}})
    session = Session.open(tmp_path)
    assert [step(5), step(6)] == pytest.approx([1, 1], abs=0.03)


def answered(session, tokens):
    session.append(assistant("Done.") | {"usage": {"input": tokens}}, user("Go on."))
    return session.next_request()


@each_document
@pytest.mark.parametrize("before", [[], [3000]])
@pytest.mark.parametrize("inflated", [[260_000], [260_000] * 3, [190_000]])
def test_an_inflated_figure_stops_nothing(tmp_path, document, before, inflated):
    session = started(tmp_path, user("Search the web."), document=document, window=200_000)
    for tokens in (*before, *inflated):
        assert answered(Session.open(tmp_path), tokens).tokens < 3100
    assert answered(session, 3050).tokens == pytest.approx(3060, abs=10)


@each_document
def test_inflated_figures_in_a_row_let_the_request_through_that_corrects_them(tmp_path, document):
    session = started(tmp_path, user("Search the web."), document=document, window=200_000)
    estimates = [answered(session, tokens).tokens for tokens in (190_000, 190_000, 190_000, 3000)]
    assert estimates == pytest.approx([0, 190_000, 190_000, 3000], abs=100)


def test_it_takes_two_figures_to_stop_a_request_and_the_inferred_part_is_named(tmp_path):
    session = started(tmp_path, user("x" * 12_000), document="text", window=12_000, headroom=2000)
    assert answered(session, 11_000).tokens > 11_000
    with pytest.raises(
        OverBudgetError, match=r"About \d,\d+ are inferred from the usage"
    ) as raised:
        answered(session, 11_100)
    assert "Instructions and tools" not in str(raised.value)
