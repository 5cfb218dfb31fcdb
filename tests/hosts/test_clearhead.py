"""Saves into a file whose host drops every edit at the first fault."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.clearhead import Clearhead
from support.commands import checked, ctxls, rules_in, state_of
from support.files import guarded_edit, guarded_save, read, replaced, write
from support.messages import assistant, exchange, log_rows, user

DAMAGES = [("Go on.", 'Go "on".'), ('"units"', ',"units"')]


def start():
    """A host whose publication we know to be one, since it follows from the one before."""
    host = Clearhead([user("Use port 8080.")], exchange("c1", "It built."))
    state_of(host.path)
    host.boundary([assistant("Done.")])
    assert state_of(host.path) == "accepted"
    return host


@pytest.fixture
def host():
    return start()


def without_unit(text, index):
    document = json.loads(text)
    document["units"] = [u for u in document["units"] if u is not document["units"][index]]
    return json.dumps(document, indent=2) + "\n"


def test_a_first_sight_is_unverified_and_never_blocks_a_repair():
    host = Clearhead([user("Use port 8080.")])
    published = read(host.path)
    draft = read(write(host.path, replaced(published, '"user"', '"assistant"')))
    assert (checked(host.path)["verdict"], state_of(host.path)) == ("unverified", "unknown")
    assert guarded_save(host.path, draft, published).status == "saved"
    assert {finding["severity"] for finding in checked(host.path)["findings"]} == {"warning"}
    assert host.boundary() == "unchanged"


def test_a_change_of_metadata_is_refused(host):
    result = guarded_edit(host.path, '"bash"', '"sh"')
    assert result.status == "refused"
    assert host.boundary() == "unchanged"


def test_a_broken_file_left_by_another_editor_can_be_repaired(host):
    write(host.path, replaced(read(host.path), "8080.", '"9090".'))
    assert checked(host.path)["reason"] == "malformed JSON"
    assert guarded_edit(host.path, '"9090"', "9090").status == "saved"
    assert (host.boundary(), host.texts[0]) == ("accepted", "Use port 9090.")


def test_units_that_the_buffer_never_saw_are_kept(host):
    base = read(host.path)
    host.boundary([user("Now the tests.")])
    assert guarded_save(host.path, base, without_unit(base, 1)).succeeded
    assert host.boundary() == "accepted"
    assert host.texts == ["Use port 8080.", "Done.", "Now the tests."]


def test_a_second_save_from_the_same_buffer_crosses_the_generation(host):
    base = read(host.path)
    first = without_unit(base, 1)
    guarded_save(host.path, base, first)
    assert state_of(host.path) == "pending"
    assert host.boundary([user("Go on.")]) == "accepted"
    assert state_of(host.path) == "accepted"
    assert guarded_save(host.path, first, first).status == "unchanged"
    assert guarded_save(host.path, first, replaced(first, "Done.", "Finished.")).status == "merged"
    assert host.boundary() == "accepted"
    assert host.texts == ["Use port 8080.", "Finished.", "Go on."]


def test_a_change_to_what_a_compaction_removed_is_a_conflict(host):
    base = read(host.path)
    host.compact([{"role": "compactionSummary", "summary": "We chose a port."}])
    assert guarded_save(host.path, base, replaced(base, "8080", "9090")).status == "conflict"
    assert host.boundary() == "unchanged"


def test_a_staged_proposal_is_not_saved_over_unless_forced(host):
    base = read(host.path)
    host.stage("It built.", "Built.")
    result = guarded_save(host.path, base, replaced(base, "8080", "9090"))
    assert (result.status, "staged" in result.message) == ("refused", True)
    assert guarded_save(host.path, base, replaced(base, "8080", "9090"), force=True).succeeded


def test_our_own_pending_save_is_no_proposal(host):
    assert guarded_edit(host.path, "8080", "9090").status == "saved"
    assert guarded_edit(host.path, "Done.", "Finished.").status == "saved"
    assert host.boundary() == "accepted"


def test_after_a_rejection_the_accepted_edits_are_offered_again(host):
    guarded_edit(host.path, "8080", "9090")
    host.boundary()
    assert guarded_edit(host.path, '"bash"', '"sh"', force=True).succeeded
    assert host.boundary([user("Go on.")]) == "rejected"
    assert state_of(host.path) == "rejected"
    assert "changed source metadata" in ctxls("log", host.path).out
    assert ctxls("reapply", host.path).status == 0
    assert host.boundary() == "accepted"
    assert (host.texts[0], host.texts[-1]) == ("Use port 9090.", "Go on.")
    assert state_of(host.path) == "accepted"


@pytest.mark.parametrize("is_taken", [True, False])
def test_the_fate_of_an_edit_that_only_cuts_the_end_is_told(host, is_taken):
    base = read(host.path)
    guarded_save(host.path, base, without_unit(base, -1))
    if not is_taken:
        host.path.unlink()
    host.boundary([user("Go on.")])
    assert state_of(host.path) == ("accepted" if is_taken else "rejected")


def test_a_save_that_the_host_wrote_over_is_reported(host):
    published = read(host.path)
    guarded_edit(host.path, "8080", "9090")
    write(host.path, published)
    assert host.boundary([user("Go on.")]) == "unchanged"
    assert state_of(host.path) == "overwritten"
    assert ctxls("reapply", host.path).status == 0
    assert (host.boundary(), host.texts[0]) == ("accepted", "Use port 9090.")


def test_restore_says_an_old_revision_in_the_current_generation(host):
    guarded_edit(host.path, "8080", "9090")
    host.boundary()
    assert ctxls("restore", host.path, 2).status == 0
    assert (host.boundary(), host.texts[0]) == ("accepted", "Use port 8080.")


def test_a_hard_link_is_found_and_a_save_makes_none(host):
    (host.path.parent / "backup").hardlink_to(host.path)
    assert rules_in(host.path) == ["linked-file"]
    assert guarded_edit(host.path, "8080", "9090").succeeded
    assert host.path.stat().st_nlink == 1


def test_its_project_comes_from_the_log_that_names_the_file(host, private_home):
    system = {"role": "system", "sections": {"rules": f"Context document: {host.path}"}}
    log = private_home / "pi" / "sessions" / "--tides--" / "s.jsonl"
    log.parent.mkdir(parents=True)
    write(log, "".join(json.dumps(row) + "\n" for row in log_rows("s", [system, user("Hello.")])))
    (listed,) = ctxls("list", "--format", "json").json["contexts"]
    assert (listed["host"], listed["project"]) == ("Clearhead", "/projects/tides")


@pytest.mark.parametrize(
    ("model", "edited", "is_warned"),
    [
        ("claude-opus-5-5", "8080", True),
        (None, "8080", True),
        ("claude-opus-5-5", "Done.", False),
        ("claude-opus-5-5", "Thanks.", False),
        ("claude-sonnet-4-5", "8080", False),
        ("gpt-5", "8080", False),
    ],
)
def test_an_edit_before_bound_thinking_is_warned_of(private_home, model, edited, is_warned):
    reply = assistant("Done.") | {"model": model}
    reply["content"].insert(0, {"type": "thinking", "thinking": "Hm.", "thinkingSignature": "c2ln"})
    host = Clearhead([user("Use port 8080.")], [reply])
    system = {"role": "system", "sections": {"rules": f"Context document: {host.path}"}}
    log = private_home / "pi" / "sessions" / "--tides--" / "s.jsonl"
    log.parent.mkdir(parents=True)
    rows = log_rows("s", [system, user("Use port 8080."), reply])
    write(log, "".join(json.dumps(row) + "\n" for row in rows))
    state_of(host.path)
    host.boundary([user("Thanks.")])
    assert rules_in(host.path) == []
    assert guarded_edit(host.path, edited, "Other.").succeeded
    assert rules_in(host.path) == ["stale-thinking"] * is_warned


EDITS = {
    "reword": lambda text, at: text.replace('"text": "', f'"text": "w{at} ', at % 3 + 1),
    "delete": lambda text, at: without_unit(text, -(at % 2)),
    "change a role": lambda text, at: text.replace('"role": "user"', '"role": "assistant"', 1),
    "break": lambda text, at: text[: -at - 2],
}


@pytest.mark.slow
@settings(max_examples=40)
@given(st.lists(st.sampled_from([*EDITS, "reload", "boundary", "boundary"]), max_size=12))
def test_the_host_never_rejects_what_the_guarded_save_wrote(steps):
    host = start()
    base = read(host.path)
    for number, step in enumerate(steps):
        if step == "boundary":
            assert host.boundary([user(f"Prompt {number}.")]) != "rejected"
            assert host.texts[-1] == f"Prompt {number}."
        elif step == "reload":
            base = read(host.path)
        elif guarded_save(host.path, base, draft := EDITS[step](base, number)).succeeded:
            base = draft
    assert host.boundary() != "rejected"


@pytest.mark.parametrize("missed", ["a generation", "a revision"])
@pytest.mark.parametrize("damage", DAMAGES)
def test_a_publication_that_nobody_saw_does_not_spoil_a_repair(host, missed, damage):
    if missed == "a generation":
        guarded_edit(host.path, "8080", "9090")
    host.boundary([user("Go on.")])
    sound = read(host.path)
    write(host.path, replaced(sound, *damage))
    assert guarded_edit(host.path, *reversed(damage)).status == "saved"
    assert (read(host.path), host.boundary()) == (sound, "unchanged")


def test_a_publication_that_nobody_saw_causes_no_false_error(host):
    host.boundary([user("Go on.")])
    write(host.path, without_unit(read(host.path), 1))
    assert checked(host.path)["verdict"] == "unverified"
    assert host.boundary() == "accepted"
    assert state_of(host.path) == "accepted"


@pytest.mark.parametrize("later", [("Done.", "Finished."), ("port 9090.", "port 9090, please.")])
def test_a_later_edit_that_nobody_saw_is_no_rejection(host, later):
    guarded_edit(host.path, "8080", "9090")
    host.boundary()
    host.stage(*later)
    host.boundary()
    assert state_of(host.path) != "rejected"
    assert ctxls("reapply", host.path).status == 2


def test_a_deleted_last_unit_that_is_said_again_is_no_rejection(host):
    base = read(host.path)
    guarded_save(host.path, base, without_unit(base, -1))
    host.boundary([assistant("Done.")])
    assert state_of(host.path) == "accepted"


def break_after_an_unseen_acceptance(host, damage):
    guarded_edit(host.path, "8080", "9090")
    assert host.boundary([user("Go on.")]) == "accepted"
    return read(write(host.path, replaced(read(host.path), *damage)))


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_broken_file_is_no_evidence_against_a_save(host, damage):
    break_after_an_unseen_acceptance(host, damage)
    assert state_of(host.path) != "overwritten"
    assert guarded_edit(host.path, *reversed(damage)).message == "Saved."


@pytest.mark.parametrize("damage", DAMAGES)
def test_restore_does_not_take_a_broken_file_back_to_a_stale_generation(host, damage):
    broken = break_after_an_unseen_acceptance(host, damage)
    result = ctxls("restore", host.path, 2)
    assert (result.status, read(host.path)) == (2, broken)
    assert "Mend its syntax" in result.err


def test_restore_fills_an_emptied_file_in_the_last_known_generation(host):
    guarded_edit(host.path, "8080", "9090")
    host.boundary()
    state_of(host.path)
    write(host.path, "")
    assert ctxls("restore", host.path, 2).status == 0
    assert (host.boundary(), host.texts[0]) == ("accepted", "Use port 8080.")


def test_reapply_says_when_a_compaction_took_what_the_edit_changed(host):
    guarded_edit(host.path, "8080", "9090")
    host.compact([{"role": "compactionSummary", "summary": "We chose a port."}])
    assert "what it changed is gone" in ctxls("reapply", host.path).out
    assert host.boundary() == "unchanged"
