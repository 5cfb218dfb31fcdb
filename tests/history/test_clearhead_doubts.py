"""Clearhead gives no verdict, and its model edits too. What cannot be known is asked."""

import pytest

from history.clearhead_model import Model
from history.sessions import Draft
from support.clearhead import RECEIPT, Clearhead
from support.commands import ctxls, state_of
from support.files import read, write
from support.messages import assistant, user


def say(host, *words):
    state_of(host.path)
    verdict = host.boundary(*([assistant(w) if w == "ok" else user(w)] for w in words))
    state_of(host.path)
    return verdict


def reject(host, *words):
    write(host.path, read(host.path)[:-9])
    assert say(host, *words) == "rejected"


@pytest.fixture
def host():
    host = Clearhead([user("task")])
    say(host, "ok", "yes", "ok", "yes")
    return host


@pytest.mark.parametrize(("side", "exchanges"), [("theirs", 3), ("mine", 2)])
def test_a_cut_that_is_said_again_may_have_been_taken_or_dropped(host, side, exchanges):
    Draft(host.path).delete(3, 4).save()
    assert say(host, "ok", "yes", "ok", "yes") == "accepted"
    assert state_of(host.path) == "unknown"

    before, asked = read(host.path), ctxls("reapply", host.path)
    assert (asked.status, read(host.path)) == (1, before)
    assert f"--prefer {side}" in asked.err
    assert ctxls("reapply", host.path, "--prefer", side).status == 0
    say(host)
    assert (host.texts, state_of(host.path)) == (["task", *["ok", "yes"] * exchanges], "accepted")
    assert ctxls("reapply", host.path).status == 2


def test_the_models_own_edit_is_no_loss(host):
    Draft(host.path).reword(0, "mine").save()
    say(host, "ok", "more")
    host.context_edit(lambda units: units.pop(1))
    host.boundary()
    assert host.texts[-1] == RECEIPT
    assert state_of(host.path) in ("accepted", "unknown")
    assert ctxls("reapply", host.path).status == 2


@pytest.mark.parametrize("note", ["a note", "The receipt is paid.", "Use context_edit seldom."])
def test_a_rejection_after_the_models_edit_gives_back_both_edits_and_no_receipt(host, note):
    Draft(host.path).note(1, note).save()
    say(host, "ok", "more")
    host.context_edit(lambda units: units[0]["messages"][0]["texts"][0].update(text="short"))
    host.boundary()
    say(host, "ok", "next")
    edited = ["Staged." if text == RECEIPT else text for text in host.texts]
    reject(host, "ok", "last")

    assert ctxls("reapply", host.path).status == 0
    assert say(host) == "accepted"
    assert host.texts == [*edited, "ok", "last"]
    assert edited[:2] == ["short", note]


@pytest.mark.parametrize(
    "seed", [*range(4), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(4, 40))]
)
def test_a_person_and_the_model_edit_among_equal_units(seed):
    Model(seed).run()
