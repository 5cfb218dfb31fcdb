"""After a rejection, a compaction or an overwrite, with our engine and with Clearhead."""

import json

import pytest

from history.sessions import Agent, Draft, words_in
from support.clearhead import Clearhead
from support.commands import ctxls, state_of
from support.files import guarded_edit, read, write
from support.messages import assistant, user

TALK = ["task", "ok", "yes", "ok", "yes"]


class Engine(Agent):
    def __init__(self, directory):
        super().__init__(directory, "structured", *TALK)

    def compact(self, kept):
        self.session.compact([user("Summary."), *self.history[len(self.history) - kept :]])


class Outside(Clearhead):
    """ctxls looks at each publication, as it does while the file is open in an editor."""

    def __init__(self, directory):
        self.history = []
        super().__init__(*self._said(TALK[:1]))
        state_of(self.path)
        self.say(*TALK[1:])

    def _said(self, words):
        new = [[assistant(word) if word == "ok" else user(word)] for word in words]
        self.history += new
        return new

    def say(self, *words):
        state_of(self.path)
        self.boundary(*self._said(words))
        state_of(self.path)

    def compact(self, kept):
        summary = [{"role": "compactionSummary", "summary": "Summary."}]
        super().compact(summary, *self.history[len(self.history) - kept :])


@pytest.fixture(params=[Engine, Outside])
def host(request, tmp_path):
    return request.param(tmp_path)


def reject(host, *words):
    write(host.path, read(host.path)[:-9])
    host.say(*words)
    assert state_of(host.path) == "rejected"


def reapplied(host):
    ran = ctxls("reapply", host.path)
    assert ran.status == 0, ran.err
    host.say()
    assert state_of(host.path) == "accepted"
    assert ctxls("reapply", host.path).status == 2
    return words_in(host.path)


def test_newer_turns_stay_although_the_last_one_is_said_again(host):
    Draft(host.path).reword(0, "edited").save()
    host.say()
    reject(host, "ok", "yes", "ok", "yes")
    assert reapplied(host) == ["edited", *TALK[1:], "ok", "yes", "ok", "yes"]


def test_a_last_exchange_is_deleted_again(host):
    Draft(host.path).delete(3, 4).save()
    host.say()
    reject(host, "ok", "more")
    assert reapplied(host) == ["task", "ok", "yes", "ok", "more"]


@pytest.mark.parametrize("is_accepted", [True, False])
def test_an_edit_after_the_rejection_stays(host, is_accepted):
    Draft(host.path).reword(0, "before").save()
    host.say()
    reject(host)
    Draft(host.path).reword(2, "after").delete(3).save()
    if is_accepted:
        host.say()
    assert reapplied(host) == ["before", "ok", "after", "yes"]


def test_an_edit_that_was_still_pending_comes_back_too(host):
    Draft(host.path).reword(0, "accepted").save()
    host.say()
    Draft(host.path).note(2, "pending").delete(4).save()
    reject(host, "ok")
    assert reapplied(host) == ["accepted", "ok", "pending", "yes", "yes", "ok"]


def test_one_reapply_undoes_two_rejections(host):
    for position, word in ((0, "first"), (2, "second")):
        Draft(host.path).reword(position, word).save()
        host.say()
        reject(host)
    assert reapplied(host) == ["first", "ok", "second", "ok", "yes"]


def test_a_second_plain_save_from_a_stale_buffer_loses_neither_edit(host):
    draft = Draft(host.path).note(1, "a note")
    write(host.path, draft.document.text)
    host.say("ok")
    write(host.path, draft.reword(3, "second").document.text)
    host.say("more")
    assert reapplied(host) == ["task", "a note", "ok", "second", "ok", "yes", "ok", "more"]


def test_a_deleted_file_counts_as_a_rejection(host):
    Draft(host.path).reword(0, "edited").save()
    host.say()
    host.path.unlink()
    host.say("ok")
    assert state_of(host.path) == "rejected"
    assert "ctxls reapply" in ctxls("log", host.path).out
    assert reapplied(host) == ["edited", *TALK[1:], "ok"]


@pytest.mark.parametrize("is_accepted", [True, False])
def test_a_compaction_is_reported_as_one_and_never_undone(host, is_accepted):
    host.say("ok", "a secret")
    Draft(host.path).reword(0, "edited").reword(6, "hidden").save()
    if is_accepted:
        host.say()
    host.compact(kept=1)
    log = ctxls("log", host.path).out
    dropped = "edit of revision" if is_accepted else "edit that was still pending"
    assert f"compacted the conversation, which dropped the {dropped}" in log
    assert ("compaction" in log, "rejected" in log) == (True, False)
    assert "what it changed is gone" in ctxls("reapply", host.path).out
    host.say()
    assert words_in(host.path) == ["Summary.", "hidden"]


def test_a_rejection_before_a_compaction_does_not_bring_the_history_back(host):
    Draft(host.path).reword(0, "edited").save()
    host.say()
    reject(host)
    host.compact(kept=0)
    assert reapplied(host) == ["Summary."]


def test_an_overwritten_edit_of_a_native_file_comes_back(tmp_path):
    agent = Agent(tmp_path, "native", "go", "call:a")
    published = read(agent.path)
    Draft(agent.path).reword(2, "short").save()
    write(agent.path, published)
    agent.say("call:b")
    assert state_of(agent.path) == "overwritten"
    assert reapplied(agent) == ["go", "", "short", "", "output of b"]


def test_list_and_log_agree_on_an_acceptance_that_nobody_saw(tmp_path):
    host = Outside(tmp_path)
    Draft(host.path).reword(0, "edited").save()
    host.boundary([assistant("ok")])
    (listed,) = ctxls("list", "--format", "json").json["contexts"]
    assert listed["state"] == state_of(host.path) == "accepted"


def test_a_change_of_arguments_at_first_sight_is_saved_with_a_warning():
    call = {"type": "toolCall", "id": "c", "name": "bash", "arguments": {"command": "make"}}
    result = {"role": "toolResult", "toolCallId": "c", "toolName": "bash", "content": []}
    host = Clearhead([user("go")], [assistant("ok", call), result])
    assert guarded_edit(host.path, json.dumps("go"), json.dumps("stop")).message == "Saved."
    saved = guarded_edit(host.path, "make", "make all")
    assert (saved.status, "the host will reject this save" in saved.message) == ("saved", True)


def test_a_file_that_a_compaction_removed_is_explained(tmp_path):
    host = Outside(tmp_path)
    host.path.unlink()
    assert "at a compaction" in ctxls("log", host.path).out
    assert "at a compaction" in ctxls("show", host.path).err


def test_a_rejection_is_seen_behind_a_save_that_changed_nothing(tmp_path):
    host = Outside(tmp_path)
    Draft(host.path).note(1, "Kept.").save()
    host.say("more")
    Draft(host.path).reword(0, "tried").save()
    Draft(host.path).reword(0, "task").save()
    host.path.unlink()
    host.say("again")
    assert state_of(host.path) == "rejected"
    assert ctxls("reapply", host.path).status == 0
    assert words_in(host.path) == ["task", "Kept.", *TALK[1:], "more", "again"]


def test_a_rejection_is_seen_behind_a_restore_that_only_cuts_the_end(tmp_path):
    host = Outside(tmp_path)
    Draft(host.path).reword(0, "edited").save()
    host.say("more")
    Draft(host.path).reword(0, "task").delete(5).save()
    host.path.unlink()
    host.say("again")
    assert ctxls("reapply", host.path).status == 0
    assert words_in(host.path) == [*TALK, "again"]
