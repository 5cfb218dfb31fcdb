"""Any range of a native file deleted or moved: it is sent as previewed, or Fix All mends it."""

import os
from random import Random

import pytest

from ctxls.analysis.checker import check
from ctxls.analysis.fixer import fix_all
from ctxls.core.format import Side
from ctxls.core.parts import Result
from ctxls.core.plain import plain_segment
from ctxls.dialects.table import DIALECTS
from ctxls.engine import Session
from ctxls.workspace.guarded_save import SaveStatus, save
from ctxls.workspace.live_file import LiveFile
from dialects.simulation import MODEL, Agent

SEEDS = range(int(os.environ.get("CTXLS_TEST_SEEDS", "2")))
EDITS_OF_EACH_FILE = 25
each_file = pytest.mark.parametrize(("name", "seed"), [(n, s) for n in DIALECTS for s in SEEDS])


class Conversation:
    def __init__(self, directory, name, seed):
        self.random = Random(f"{name} {seed}")
        self.session = Session.create(directory, dialect=name)
        self.agent, self.live = Agent(name, self.random), LiveFile(self.session.path)
        for _ in range(self.random.randrange(2, 6)):
            self.agent.take_reply(self.request()[0])
        self.request()

    def request(self):
        """The strict provider has taken it. Gives its request, and the messages as segments."""
        if self.agent.awaits_prompt:
            self.agent.prompt()
        dialect = self.agent.dialect
        output = dialect.to_wire(self.session.sync(self.agent.history(), model=MODEL).messages)
        segments = [segment for message in output for segment in dialect.decode(message)]
        return self.agent.send(output), [segment for segment in segments if segment.is_sent]

    def snapshot(self):
        return self.live.snapshot(self.live.inspect())

    def blunt_edit(self, text):
        """At any characters, or at the starts of lines, or at those of turns."""
        starts = [at + 1 for at, character in enumerate(text) if character == "\n"]
        turns = [at for at in starts if text.startswith("[[CTX_TURN", at)]
        places = self.random.choice([range(1, len(text)), starts, turns])
        places = [0, *places, len(text)]
        start, end = sorted(self.random.sample(places, 2))
        if self.random.random() < 0.5:
            end = min(end, next(at for at in [*places, end] if at >= min(start + 60, end)))
        rest = text[:start] + text[end:]
        if self.random.random() < 0.5:
            return rest
        target = self.random.choice([at for at in places if not start < at < end])
        target -= (end - start) * (target >= end)
        return rest[:target] + text[start:end] + rest[target:]


def joined(message):
    """A pydantic-ai result holds one text, where the others may hold several."""
    return message._replace(texts="\n\n".join(message.texts))


def errors_of(snapshot):
    return check(snapshot).errors


def assert_each_error_has_a_fix_that_works(snapshot):
    errors = errors_of(snapshot)
    for error in errors:
        same = sum(each.rule == error.rule for each in errors)
        results = (snapshot.of(snapshot.document.with_edits(fix.edits)) for fix in error.fixes())
        left = (sum(each.rule == error.rule for each in errors_of(fixed)) for fixed in results)
        assert any(count < same for count in left), error


def settled(snapshot):
    fixed = fix_all(snapshot, unsafe=True)
    after = snapshot.of(fixed.document)
    assert not errors_of(after)
    assert fixed.applied
    assert fixed.document.text != snapshot.document.text
    assert fix_all(after, unsafe=True).titles == ()
    return after


@each_file
def test_every_error_has_a_fix_and_fix_all_settles(tmp_path, name, seed):
    conversation = Conversation(tmp_path, name, seed)
    before = conversation.snapshot()
    for _ in range(EDITS_OF_EACH_FILE):
        text = conversation.blunt_edit(before.document.text)
        snapshot = before.of(before.document.with_text(text))
        try:
            if errors_of(snapshot):
                assert_each_error_has_a_fix_that_works(snapshot)
                settled(snapshot)
        except AssertionError as error:
            error.add_note(f"Before:\n{before.document.text}\nAfter:\n{text}")
            raise


@pytest.mark.slow
@each_file
def test_what_is_saved_is_sent_as_previewed(tmp_path, name, seed):
    conversation = Conversation(tmp_path, name, seed)
    for _ in range(6):
        before = conversation.snapshot()
        text = conversation.blunt_edit(before.document.text)
        snapshot = before.of(before.document.with_text(text))
        try:
            snapshot = settled(snapshot) if errors_of(snapshot) else snapshot
            previewed = snapshot.format.read(snapshot.document, snapshot.facts)
            assert save(conversation.live, before.document, snapshot.document).succeeded
            request, segments = conversation.request()
            assert [joined(plain_segment(each)) for each in segments] == list(
                map(joined, previewed)
            )
            conversation.agent.take_reply(request)
            conversation.request()
        except Exception as error:
            error.add_note(f"Before:\n{before.document.text}\nAfter:\n{text}")
            raise


@pytest.mark.slow
@each_file
def test_keep_mine_after_a_compaction_leaves_a_valid_request(tmp_path, name, seed):
    conversation = Conversation(tmp_path, name, seed)
    base = conversation.snapshot().document
    marks = {}
    texts = base.texts()
    for index in conversation.random.sample(range(len(texts)), 3):
        turn, mark = texts[index], f"Mine {index}."
        if "[[CTX_CALL" in turn:
            marks[index] = turn.replace('"ls"', f'"{mark}"', 1)
        elif "[[CTX_PART" not in turn.rstrip().split("\n")[-1]:
            marks[index] = f"{turn.rstrip()}\n{mark}\n\n"
    draft = base.with_text("".join(marks.get(index, turn) for index, turn in enumerate(texts)))
    conversation.agent.compact()
    conversation.request()
    saved = save(conversation.live, base, draft, prefer=Side.MINE)
    assert saved.status in (SaveStatus.SAVED, SaveStatus.MERGED), saved.message
    request, segments = conversation.request()
    assert all(f"Mine {index}." in request.text for index in marks)
    calls = {
        part.id for segment in segments for part in segment.parts if hasattr(part, "arguments")
    }
    assert {p.call_id for s in segments for p in s.parts if isinstance(p, Result)} == calls
