"""Slips of the hand in a native file, and edits that meet the agent's own steps."""

import json

import pytest

from ctxls.analysis.checker import check
from ctxls.analysis.fixer import fix_all
from ctxls.core.format import Side
from ctxls.engine import Session
from ctxls.workspace.guarded_save import SaveStatus, save
from ctxls.workspace.live_file import LiveFile


def call(number):
    use = {"type": "tool_use", "id": f"toolu_{number}", "name": "bash"}
    use["input"] = {"command": f"make step{number}"}
    return {"role": "assistant", "content": [{"type": "text", "text": f"Step {number}."}, use]}


def result(number):
    block = {"type": "tool_result", "tool_use_id": f"toolu_{number}"}
    return {"role": "user", "content": [block | {"content": f"output {number}\nof the tool"}]}


HISTORY = [{"role": "user", "content": "Build it."}, call(1), result(1), call(2), result(2)]


class Running:
    """Three exchanges, of which the last has no result yet."""

    def __init__(self, directory):
        self.session = Session.create(directory, dialect="anthropic")
        self.session.sync(HISTORY)
        self.session.add_reply([call(3)])
        self.live = LiveFile(self.session.path)
        self.before = self.live.snapshot(self.live.inspect())
        self.base, self.text = self.before.document, self.before.document.text

    def edited(self, text):
        return self.before.of(self.base.with_text(text))

    def turns(self, first, last):
        return "".join(self.base.texts()[first - 1 : last])

    def finish(self):
        return self.session.sync([*HISTORY, call(3), result(3)]).messages


@pytest.fixture
def running(tmp_path):
    return Running(tmp_path)


def first_fix(snapshot, finding):
    fix = next(iter(finding.fixes()))
    return fix, snapshot.document.with_edits(fix.edits).text


def between(text, first, last):
    return text[text.index(first) : text.index(last)]


def test_keep_mine_after_a_compaction_sends_a_result_as_an_observation(running):
    draft = running.base.with_text(running.text.replace("output 1", "my output"))
    summary = [{"role": "user", "content": "Summary."}]
    running.session.sync(summary)
    assert save(running.live, running.base, draft).status is SaveStatus.CONFLICT
    assert save(running.live, running.base, draft, prefer=Side.MINE).status is SaveStatus.MERGED
    sent = running.session.sync(summary).messages
    assert {message["role"] for message in sent} == {"user"}
    assert "my output" in json.dumps(sent)
    assert "tool_result" not in json.dumps(sent)


@pytest.mark.parametrize("moved", [(2, 3), (4, 5), (1, 3)])
@pytest.mark.parametrize("result_comes", ["after the save", "before the save"])
def test_a_result_stays_with_its_call_when_turns_are_pasted_below_it(running, moved, result_comes):
    cut = running.turns(*moved)
    draft = running.base.with_text(running.text.replace(cut, "") + cut)
    if result_comes == "before the save":
        running.finish()
    assert save(running.live, running.base, draft).succeeded
    for _ in range(2):
        sent = running.finish()
        after_call = sent[sent.index(call(3)) + 1]
        assert after_call["content"][0] == result(3)["content"][0]
        assert "removed" not in json.dumps(sent)
        assert sent.index(call(3)) < sent.index(call(moved[1] // 2))
    assert not check(running.live.snapshot(running.live.inspect())).findings


@pytest.mark.parametrize("after", ["Build it.", "Step 1.", '"make step1"}', "of the tool"])
@pytest.mark.parametrize("is_copy", [False, True])
def test_a_header_pasted_at_the_end_of_a_line_gets_its_own(running, after, is_copy):
    pasted = "[[CTX_TURN 9 role=user]]\nA note.\n" if is_copy else running.turns(4, 5)
    rest = running.text.replace(pasted, "")
    snapshot = running.edited(rest.replace(after, after + pasted, 1))
    findings = check(snapshot).findings
    glued = next(each for each in findings if each.rule == "malformed-header")
    line = snapshot.document.line_at(glued.span.start)
    for finding in (
        each for each in findings if snapshot.document.line_at(each.span.start) == line
    ):
        assert first_fix(snapshot, finding)[1] == rest.replace(after, f"{after}\n{pasted}", 1)


@pytest.mark.parametrize(
    "deleted",
    [
        "[[CTX_TURN 3 role=tool]]\n",
        "[[CTX_TURN 3 role=tool]]",
        "[[CTX_TURN 4 role=assistant]]\n",
        ("step1", "put 1"),
        ("toolu_2 bash", "put 2"),
        ("make step2", "[[CTX_TURN 5"),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_the_first_fix_puts_back_what_was_deleted(running, deleted, line_end):
    deleted = deleted if isinstance(deleted, str) else between(running.text, *deleted)
    snapshot = running.edited(running.text.replace(deleted, "").replace("\n", line_end))
    errors, original = check(snapshot).errors, running.text.replace("\n", line_end)
    assert errors
    assert {first_fix(snapshot, error)[1] for error in errors} == {original}
    assert fix_all(snapshot, unsafe=True).document.text == original


def test_a_deleted_header_is_one_safe_fix(running):
    fixed = fix_all(running.edited(running.text.replace("[[CTX_TURN 3 role=tool]]\n", "")))
    assert fixed.titles == ("Put back the header of turn 3",)


def test_a_word_replaced_everywhere_leaves_results_results(running):
    snapshot = running.edited(running.text.replace("tool", "util"))
    fixed = fix_all(snapshot, unsafe=True)
    assert fixed.description == "change the role to tool (2 times); restore the call's ID"
    assert save(running.live, running.base, fixed.document).succeeded
    sent = running.finish()
    assert [message["content"][0]["type"] for message in sent[2::2]] == ["tool_result"] * 3
    assert sent[2]["content"][0]["content"] == "output 1\nof the util"
    assert sent[6] == result(3)


@pytest.mark.parametrize(
    ("typed", "fixed"),
    [
        ('"make all",}', '"make all"}'),
        ('"make\nall"}', '"make\\nall"}'),
        ('"make step1"} Mind this.', '"make step1"}\n[[CTX_TEXT]]\nMind this.'),
    ],
)
def test_what_was_typed_into_arguments_is_kept_if_it_can_be(running, typed, fixed):
    snapshot = running.edited(running.text.replace('"make step1"}', typed))
    expected = running.text.replace('"make step1"}', fixed)
    assert fix_all(snapshot, unsafe=True).document.text == expected


def test_undoing_a_slip_leaves_the_other_edits(running):
    meant = running.text.replace("Step 1.", "First.").replace(running.turns(4, 5), "")
    snapshot = running.edited(meant.replace('"make step1"}', '"make st'))
    assert fix_all(snapshot, unsafe=True).document.text == meant


@pytest.mark.parametrize("header", ["[[CTX_TURN 3 role=tool]]", "[[CTX_TURN 4 role=assistant]]"])
def test_the_first_fix_takes_back_what_was_typed_into_a_header(running, header):
    snapshot = running.edited(running.text.replace(header, header.replace("CTX", "CToopsX")))
    assert {first_fix(snapshot, error)[1] for error in check(snapshot).errors} == {running.text}


def test_a_note_typed_above_a_call_keeps_the_note_and_the_call(running):
    text = running.text.replace("Step 1.\n", "Step 1.\n[[CTX_TURN 9 role=user]]\nSlowly.\n")
    fixed = fix_all(running.edited(text), unsafe=True)
    assert save(running.live, running.base, fixed.document).succeeded
    sent = running.finish()
    assert "Slowly." in json.dumps(sent[2])
    assert [sent[3]["content"], sent[4]] == [call(1)["content"][1:], result(1)]
