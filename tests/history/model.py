"""Two editors and an agent at work on a real session, beside the truth of what each turn is.

python -m history.model FIRST_SEED COUNT      from `tests/`, for a long run
"""

import json
import os
import random
import sys
import tempfile
from collections import Counter
from itertools import count
from pathlib import Path

from ctxls.analysis.snapshot import DocumentSnapshot
from ctxls.core.errors import CtxlsError
from ctxls.core.facts import Facts
from ctxls.core.format import PlainMessage, Side
from ctxls.engine import Session
from ctxls.workspace.guarded_save import save
from ctxls.workspace.history import list_revisions
from ctxls.workspace.live_file import LiveFile
from ctxls.workspace.lost_changes import reapply
from ctxls.workspace.restore_plan import restore
from history.oracle import Turn, is_reordered, merged, outline, starts_like, texts_by_id, touched
from support.clearhead import Clearhead
from support.files import read, write
from support.messages import said

ROLES = {"go": "user", "yes": "user", "ok": "assistant", "done": "assistant"}
HOSTS = ("text", "structured", "Clearhead")
STEPS = 14


class BeyondTruthError(Exception):
    """More than one outcome is right, so the sequence ends here."""


def messages(turns):
    return [said(ROLES.get(turn.text, "user"), turn.text) for turn in turns]


class WatchedClearhead(Clearhead):
    """With the methods of a session. ctxls looks at the file before and after each request."""

    def __init__(self):
        super().__init__([said("user", "go")])
        self._new, self._live = [], LiveFile(self.path)

    def append(self, *new):
        self._new += ([message] for message in new)

    def next_request(self):
        self._live.inspect()
        self.boundary(*self._new)
        self._new = []
        return list_revisions(self._live, self._live.inspect())[0]

    def compact(self, kept):
        summary = {"role": "compactionSummary", "summary": kept[0]["content"][0]["text"]}
        super().compact([summary], *([message] for message in kept[1:]))


class Model:
    def __init__(self, directory, host, seed):
        self.chance, self.ids = random.Random(seed), count()
        self.is_structured, self.is_clearhead = host != "text", host == "Clearhead"
        if host == "Clearhead":
            self.session, self.file = WatchedClearhead(), [Turn(next(self.ids), "go")]
        else:
            on_invalid = "fallback" if self.is_structured else None
            self.session = Session.create(directory, document=host, on_invalid=on_invalid)
            self.file = []
        self.live, self.revisions = LiveFile(self.session.path), {}
        self.unedited, self.agent_ids = self.file, {turn.id for turn in self.file}
        self.losses, self.doubtful, self.editors, self.ids_of_text = [], set(), {}, {}
        self.log, self.counts = [], Counter()
        self.append(4)

    def run(self):
        actions = [self.edit] * 6 + [self.append] * 3 + [self.reload, self.compact, self.restore]
        actions += [self.lose, self.reapply]
        try:
            for _ in range(STEPS):
                self.chance.choice(actions)()
            self.reapply()
            self.append()
        except BeyondTruthError as reason:
            self.counts[f"ended early: {reason}"] += 1
        except (AssertionError, CtxlsError) as error:
            raise AssertionError("\n".join([*map(str, self.log), str(error)])) from error
        return self.counts

    def found(self):
        snapshot = DocumentSnapshot(
            self.live.format, self.live.parse(read(self.session.path)), Facts()
        )
        return [snapshot.message_at(at).texts[0].strip() for at, _ in snapshot.document.entries()]

    def expect(self, truth, *what):
        """The file must say this. Then it is the truth, with the notes in the file's order."""
        self.log.append((*what, truth))
        self.counts[what[0]] += 1
        text, found = read(self.session.path), self.found()
        assert outline(found) == outline(turn.text for turn in truth), found
        notes = {turn.text: turn for turn in truth if turn.is_note}
        others = (turn for turn in truth if not turn.is_note)
        self.file = [notes.get(each) or next(others) for each in found]
        self.ids_of_text[text] = self.file

    def publish(self, truth, *what):
        revision = self.session.next_request().revision
        self.expect(truth, *what)
        self.accepted = (read(self.session.path), self.file)
        self.revisions[revision] = (self.file, next(self.ids))

    def say(self, how_many):
        new = [Turn(next(self.ids), word) for word in self.chance.choices([*ROLES], k=how_many)]
        self.agent_ids.update(turn.id for turn in new)
        self.unedited = [*self.unedited, *new]
        self.session.append(*messages(new))
        return new

    def append(self, how_many=None):
        earlier = (self.unedited, self.accepted[1]) if self.is_clearhead and self.log else ()
        truth = [*self.file, *self.say(how_many or self.chance.randint(0, 3))]
        if any(len(self.file) < len(each) and starts_like(truth, each) for each in earlier):
            raise BeyondTruthError("the agent repeated what was cut, as a rejection would")
        self.publish(truth, "append")
        for name in "AB":
            self.editors.setdefault(name, self.accepted)

    def reload(self, name=None):
        self.editors[name or self.chance.choice("AB")] = (read(self.session.path), self.file)

    def edit(self):
        name = self.chance.choice("AB")
        if self.ids_of_text[self.editors[name][0]] != self.editors[name][1]:
            self.reload(name)  # The same bytes have since stood for other turns.
        text, base = self.editors[name]
        document = self.live.parse(text)
        draft, mine = self.edited(document, base)
        truth, clashes = merged(base, mine, self.file)
        result = save(self.live, document, draft)
        self.log.append(("draft", name, base, mine, result.message))
        if result.status == "conflict" and not clashes:
            assert touched(base, mine) & self.doubtful, "a needless conflict"
            self.expect(self.file, "conflict over a twin that a compaction kept")
            self.reload(name)
            return
        assert result.status == "conflict" if clashes else result.succeeded, result.message
        if clashes:
            side = self.chance.choice([*Side])
            if touched(base, mine) & self.doubtful:
                side = Side.THEIRS
            truth = merged(base, mine, self.file, mine_wins=side is Side.MINE)[0]
            assert save(self.live, document, draft, prefer=side).succeeded
        self.expect(truth, "conflict" if clashes else "save")
        if (clashes and side is Side.THEIRS) or self.chance.random() < 0.4:
            self.reload(name)
        else:
            self.editors[name] = (draft.text, mine)
            self.ids_of_text[draft.text] = mine

    def edited(self, document, base):
        format, at, fresh = self.live.format, self.chance.randrange(len(base)), next(self.ids)
        index, mine = format.tracker.first_block + at, list(base)
        change = self.chance.choice(["reword", "reword", "delete", "note"])
        if change == "delete" and min(len(base), len(self.file)) > 2:
            del mine[at]
            edits = format.delete(document, [index])
        elif change == "note":
            mine.insert(at + 1, Turn(fresh, f"note {fresh}"))
            before = index + 1 if at + 1 < len(base) else None
            edits = format.insert(document, before, PlainMessage("user", (f"note {fresh}",)))
        else:
            mine[at] = base[at]._replace(text=f"{base[at].text.split()[0]} {fresh}")
            part = document.blocks[index].entry.parts[0]
            edits = format.replace_part(document, index, part, mine[at].text)
        return document.with_edits(edits), mine

    def compact(self):
        summary, kept = Turn(fresh := next(self.ids), f"summary {fresh}"), self.chance.randint(0, 2)
        if not self.is_structured:
            # The agent edits its own file, as Prime Agent does.
            self.append()
            cut = len(self.file) - kept
            if cut > 1:
                tail = "".join(self.live.parse(read(self.session.path)).texts()[cut:])
                number = 90 + fresh if "CTX_TURN 1 " in tail else 1
                write(
                    self.session.path, f"[[CTX_TURN {number} role=user]]\n{summary.text}\n\n{tail}"
                )
                self.publish([summary, *self.file[cut:]], "compaction")
            return
        tail = self.unedited[max(len(self.unedited) - kept, 1) :]
        words = Counter(turn.text for turn in self.unedited)
        self.doubtful.update(turn.id for turn in tail if words[turn.text] > 1)
        self.losses = [(base, mine, True) for base, mine, _ in self.losses]
        self.losses.append((self.unedited, self.file, True))
        self.unedited = [summary, *tail]
        self.agent_ids.add(summary.id)
        self.session.compact(messages(self.unedited))
        self.publish(self.unedited, "compaction")

    def lose(self):
        if self.is_structured:
            self.losses.append((self.unedited, self.file, False))
            if self.chance.random() < 0.5:
                self.session.path.unlink()
            else:
                write(self.session.path, read(self.session.path)[:-9])
            # Clearhead leaves no record of a rejection, but it always has a new message to send.
            self.say(int(self.is_clearhead))
            self.publish(self.unedited, "rejection")
        elif self.file != self.accepted[1] and read(self.session.path) != self.accepted[0]:
            self.losses.append((self.accepted[1], self.file, False))
            write(self.session.path, self.accepted[0])
            assert self.live.inspect().sync_status.state == "overwritten"
            self.expect(self.accepted[1], "overwrite")

    def restore(self):
        number, keep_new = self.chance.choice([*self.revisions]), self.chance.random() < 0.7
        old, since = self.revisions[number]
        newer = [t for t in self.file if keep_new and t.id in self.agent_ids and t.id > since]
        result = restore(self.live, number, keep_new=keep_new)
        assert result.succeeded, result.message
        self.expect([*old, *newer], "restore", number, keep_new)

    def reapply(self):
        losses, self.losses = self.losses, []
        if all(base == mine for base, mine, _ in losses):
            return
        self.log.append(("losses", losses))
        result, truth, clashes = reapply(self.live), self.file, False
        if self.is_clearhead and result.status == "conflict" and "nothing shows" in result.message:
            self.counts["Reapply asked"] += 1
            result = reapply(self.live, Side.MINE)
        is_doubtful = any(touched(base, mine) & self.doubtful for base, mine, _ in losses)
        if is_doubtful and ("left out" in result.message or result.status == "conflict"):
            raise BeyondTruthError("a compaction kept one of several twins")
        if result.conflict and "was replaced on both sides" in str(result.conflict.phrases):
            deleted = {t.id for base, mine, _ in losses for t in base if t not in mine}
            assert deleted - texts_by_id(self.file).keys()
            raise BeyondTruthError("both sides replaced a turn")
        for base, mine, is_compacted in losses:
            if is_compacted:
                base, mine = self.surviving(base, mine)
            truth, clash = merged(base, mine, truth)
            clashes |= clash
        assert result.succeeded or clashes, result.message
        if not result.succeeded:
            assert reapply(self.live, Side.THEIRS).succeeded
        if any(is_reordered(base, mine) for base, mine, _ in losses):
            assert sorted(self.found()) == sorted(turn.text for turn in truth)
            raise BeyondTruthError("a lost restore had moved turns")
        if any(is_compacted for _, _, is_compacted in losses):
            truth = self.with_leading_notes_as_found(truth)
        self.expect(truth, "reapply", result.message)

    def with_leading_notes_as_found(self, truth):
        """What comes back before a summary has lost its neighbours, so any order is right."""
        said = texts_by_id(self.unedited)
        end = next((at for at, turn in enumerate(truth) if turn.id in said), len(truth))
        found, leading = self.found()[:end], [turn.text for turn in truth[:end]]
        if outline(found) == outline(leading) or sorted(found) != sorted(leading):
            return truth
        waiting = {text: iter([t for t in truth if t.text == text]) for text in leading}
        return [next(waiting[text]) for text in found] + truth[end:]

    def surviving(self, base, mine):
        """A change to a turn that a compaction took is left out.

        The summary stands before the first turn that was kept, so a note that followed such a
        turn follows the summary, even if that turn has since been deleted.
        """
        summary, kept = self.unedited[0], texts_by_id(self.unedited).keys()
        gone = texts_by_id(base).keys() & self.agent_ids - kept
        base, mine = ([turn for turn in side if turn.id not in gone] for side in (base, mine))
        first = next((at for at, turn in enumerate(mine) if turn.id in kept), None)
        if first is None:
            return base, mine
        return [summary, *base], [*mine[:first], summary, *mine[first:]]


def run(directory, seed):
    return Model(directory, HOSTS[seed % len(HOSTS)], seed).run()


if __name__ == "__main__":
    first, how_many = map(int, sys.argv[1:])
    totals, root = Counter(), tempfile.gettempdir()
    for seed in range(first, first + how_many):
        with tempfile.TemporaryDirectory(dir=root) as folder:
            os.environ["CTXLS_STATE_DIR"], tempfile.tempdir = f"{folder}/state", folder
            try:
                totals += run(Path(folder), seed)
            except Exception as error:
                totals["FAILED"] += 1
                print(f"seed {seed}: {type(error).__name__}: {error}\n", flush=True)
        totals["sequences"] += 1
        if totals["sequences"] % 100 == 0 or seed == first + how_many - 1:
            print(json.dumps(totals), flush=True)
