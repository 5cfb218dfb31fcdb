"""A person and the model both edit Clearhead's file, among equal units, and not always in view.

python -m history.clearhead_model FIRST_SEED COUNT      from `tests/`, for a long run
"""

import json
import os
import random
import sys
import tempfile
from collections import Counter
from itertools import count

from ctxls.core.errors import CtxlsError
from ctxls.core.format import Side
from ctxls.workspace.live_file import LiveFile
from ctxls.workspace.lost_changes import reapply
from history.sessions import Draft
from support.clearhead import RECEIPT, Clearhead
from support.files import read, write
from support.messages import assistant, user


class Model:
    def __init__(self, seed):
        self.chance, self.numbers, self.log = random.Random(seed), count(), []
        self.host = Clearhead([user("task")])
        self.live, self.share_seen = LiveFile(self.host.path), self.chance.choice([1, 1, 0.5])
        self.live.inspect()
        for _ in range(self.chance.randint(1, 3)):
            self.prompt()
        self.live.inspect()

    def texts(self):
        """Without the exchanges of `context_edit`, whose place is not checked."""
        return [text for text in self.host.texts if text != "Staged."]

    def glance(self, share=None):
        if self.chance.random() < (share or self.share_seen):
            self.log.append(f"seen as {self.live.inspect().sync_status.state}")

    def prompt(self):
        word = self.chance.choice(["yes", "yes", "go"])
        self.log.append((self.host.boundary([assistant("ok")], [user(word)]), self.texts()))
        self.glance()
        return ["ok", word]

    def choose_change(self):
        length = len(json.loads(read(self.host.path))["units"])
        at, kind = self.chance.randrange(length), self.chance.choice(["cut", "cut", "say", "note"])
        if kind == "cut" and (cut := range(at, min(at + self.chance.randint(1, 2), length))):
            return ("cut", cut) if len(cut) < length else self.choose_change()
        return kind, at

    def save(self):
        (kind, at), draft = self.choose_change(), Draft(self.host.path)
        text = f"{kind} {next(self.numbers)}"
        if kind == "say" and self.host.texts[at] == RECEIPT:
            return
        changes = {"cut": lambda at, _: draft.delete(*at), "say": draft.reword, "note": draft.note}
        assert changes[kind](at, text).save().succeeded
        self.log.append(("saved", kind, at))

    def model_edits(self):
        (kind, at), text = self.choose_change(), f"model {next(self.numbers)}"
        if kind == "say" and self.host.texts[at] == RECEIPT:
            return

        def change(units):
            if kind == "cut":
                del units[at.start : at.stop]
            elif kind == "say":
                units[at]["messages"][0]["texts"][0]["text"] = text
            else:
                units.insert(at, {"kind": "note", "id": "new:note", "text": text})

        self.host.context_edit(change)
        self.glance(0.3)
        self.log.append(("model", kind, at, self.host.boundary(), self.texts()))
        self.glance()

    def run(self):
        """Returns how it ended."""
        try:
            return self._run()
        except (AssertionError, CtxlsError) as error:
            raise AssertionError("\n".join([*map(str, self.log), str(error)])) from error

    def _run(self):
        for _ in range(self.chance.randint(1, 3)):
            if self.chance.random() < 0.5:
                self.save()
                self.prompt()
            else:
                self.model_edits()
            if self.chance.random() < 0.3:
                self.prompt()
        truth, is_rejected = self.texts(), self.chance.random() < 0.6
        if is_rejected:
            self.live.inspect()
            write(self.host.path, read(self.host.path)[:-9])
            self.glance()
            truth = [text for text in truth if text != RECEIPT] + self.prompt()
        state = self.live.inspect().sync_status
        self.log.append(f"{state.state}: {state.detail}")
        assert state.state in ("unknown", "rejected" if is_rejected else "accepted")
        if not state.lost_draft:
            assert self.texts() == truth, "a loss went unnoticed"
            return "nothing lost"
        result = reapply(self.live)
        is_asked = result.status == "conflict"
        assert is_asked or (result.succeeded and is_rejected), result.message
        if is_asked:
            assert reapply(self.live, Side.MINE if is_rejected else Side.THEIRS).succeeded
        self.host.boundary()
        if is_asked and is_rejected and self.texts() != truth:
            return "asked, and guessed wrong"
        assert self.texts() == truth, f"{result.message}\n{self.texts()} is not {truth}"
        return "asked" if is_asked else "reapplied"


if __name__ == "__main__":
    first, how_many = map(int, sys.argv[1:])
    totals, root = Counter(), tempfile.gettempdir()
    for seed in range(first, first + how_many):
        with tempfile.TemporaryDirectory(dir=root) as folder:
            os.environ["CTXLS_STATE_DIR"], tempfile.tempdir = f"{folder}/state", folder
            try:
                totals[Model(seed).run()] += 1
            except AssertionError as error:
                totals["FAILED"] += 1
                print(f"seed {seed}: {error}\n", flush=True)
    print(json.dumps(totals))
