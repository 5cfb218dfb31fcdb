"""Any order of appends, edits, proposals, boundaries and reopenings."""

import re
import shutil
import tempfile
from itertools import count
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from ctxls.analysis.checker import check
from ctxls.core.format import PlainMessage
from ctxls.engine import InvalidContextError, Session
from ctxls.formats.table import FORMATS
from ctxls.workspace.live_file import LiveFile
from engine.conversations import (
    assert_results_follow_calls,
    call,
    calling,
    edit_exchange,
    failed,
    note,
    result,
    spoil,
    started,
    texts,
)
from support.files import publish, read
from support.messages import assistant, image, user

pytestmark = pytest.mark.slow

CALL_IDS = st.sampled_from("ab")
PLACES = st.integers(0, 7)
MARKER = re.compile("<[0-9]+>")
PUBLISHED_CALL_ID = re.compile(r'"type": "toolCall",\s+"id": "(\w+)"')


class Agent(RuleBasedStateMachine):
    """Each text carries a marker of its own, so that it can be followed through every edit."""

    def __init__(self, document, on_invalid):
        super().__init__()
        self.directory = Path(tempfile.mkdtemp())
        self.format, self.falls_back = FORMATS[document], on_invalid == "fallback"
        self.markers = (f"<{number}>" for number in count())
        self.audit = [user(next(self.markers))]
        self.session = started(
            self.directory, *self.audit, document=document, on_invalid=on_invalid
        )
        self.expected = set(texts(self.audit))
        self.discarded = set()
        self.before_spoiling = None
        self.is_staged = False

    def teardown(self):
        shutil.rmtree(self.directory)

    def add(self, message):
        self.session.append(message)
        self.audit.append(message)
        self.expected.update(texts([message]))

    @rule(make=st.sampled_from([user, assistant, lambda text: user(text, image())]))
    def append_text(self, make):
        self.add(make(next(self.markers)))

    @rule(ids=st.lists(CALL_IDS, min_size=1, max_size=2))
    def append_calls(self, ids):
        self.add(calling(*map(call, ids)))

    @rule(call_id=CALL_IDS)
    def append_result(self, call_id):
        self.add(result(call_id, next(self.markers)))

    @rule(crosses_boundary=st.booleans())
    def fail_and_clean_up(self, crosses_boundary):
        marker = next(self.markers)
        self.add(failed(marker))
        if crosses_boundary:
            self.boundary()
        assert self.session.discard_failed_turn()
        self.expected.remove(marker)
        self.discarded.add(marker)

    @precondition(lambda self: self.before_spoiling is None and not self.is_staged)
    @rule(action=st.sampled_from(["delete", "move", "insert"]), place=PLACES)
    def edit(self, action, place):
        document = self.format.parse(read(self.session.path))
        indexes = [index for index, _ in document.entries()]
        index = indexes[-1 - place % len(indexes)]
        if action == "delete" and len(indexes) > 1:
            edits = self.format.delete(document, [index])
            parts = document.blocks[index].entry.parts
            said = " ".join(self.format.read_part(document, index, part) for part in parts)
            self.expected -= set(MARKER.findall(said))
        elif action == "move":
            edits = self.format.move(document, index, None)
        else:
            self.expected.add(marker := next(self.markers))
            edits = self.format.insert(document, index, PlainMessage("user", (marker,)))
        edited = document.with_edits(edits)
        publish(self.session.path, edited.text)

    @precondition(lambda self: self.format.name == "structured" and self.before_spoiling is None)
    @rule(says_more=st.booleans())
    def propose(self, says_more):
        marker = next(self.markers)
        generation = self.format.parse(read(self.session.path)).frame.generation
        arguments = {"generation": generation, "operations": [note(marker)]}
        more = assistant("Tidying.")["content"] if says_more else []
        if edit_exchange(self.session, "edit", arguments, *more).staged:
            self.expected.add(marker)
            self.is_staged = True
        self.audit += self.session.audit()[-2:]

    @precondition(lambda self: self.before_spoiling is None)
    @rule()
    def break_the_file(self):
        self.session.append()
        self.before_spoiling = spoil(self.session)

    @precondition(lambda self: self.before_spoiling is not None)
    @rule()
    def repair(self):
        publish(self.session.path, self.before_spoiling)
        self.before_spoiling = None

    @rule()
    def reopen(self):
        self.session = Session.open(self.directory)

    @rule()
    def boundary(self):
        self.is_staged = False
        if self.before_spoiling is not None and not self.falls_back:
            with pytest.raises(InvalidContextError):
                self.session.next_request()
            return
        request = self.session.next_request()
        assert (request.notice is None) == (self.before_spoiling is None)
        if request.notice:
            self.before_spoiling = None
            self.expected = {t for t in texts(self.audit) if t[0] == "<"} - self.discarded
        assert_results_follow_calls(request.messages)
        assert sorted(MARKER.findall("\n".join(texts(request.messages)))) == sorted(self.expected)
        live = LiveFile(self.session.path)
        report = check(live.snapshot(live.inspect()))
        ids = PUBLISHED_CALL_ID.findall(read(self.session.path))
        rules = {"duplicate-call-id"} if len(set(ids)) < len(ids) else set()
        assert (report.verdict, {each.rule for each in report.findings}) == ("unchanged", rules)

    @invariant()
    def the_audit_log_only_grows(self):
        assert self.session.audit() == self.audit


@pytest.mark.parametrize(
    ("document", "on_invalid"),
    [("text", "stop"), ("structured", "fallback"), ("structured", "stop")],
)
def test_any_order(document, on_invalid):
    run_state_machine_as_test(
        lambda: Agent(document, on_invalid),
        settings=settings(max_examples=8, stateful_step_count=30),
    )
