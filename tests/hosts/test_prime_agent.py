"""What can be told of Prime Agent from its file and its log."""

import json
import os
import subprocess
import sys

import pytest

from ctxls.store import history_caps
from ctxls.workspace.live_file import LiveFile
from support.commands import checked, ctxls, rules_in, state_of
from support.files import contents, guarded_edit, guarded_save, read, replaced, write
from support.messages import PICTURE_ID, assistant, exchange, image, long_output, user
from support.prime_agent import PrimeAgent, digest_of_base64, digest_of_bytes

INVENTED = f"[[CTX_IMAGE {'ab' * 32}]]"


@pytest.fixture
def agent():
    return PrimeAgent(
        user("Use port 8080."), *exchange("c1", long_output("make")), assistant("Done.")
    )


def with_line(agent, line):
    return write(agent.path, read(agent.path) + line + "\n")


def revisions(path):
    return ctxls("log", path, "--format", "json").json["revisions"]


def test_a_version_that_was_only_seen_is_not_called_accepted(agent):
    assert state_of(agent.path) == "unknown"
    assert [each["accepted"] for each in revisions(agent.path)] == [False]


def test_a_save_is_pending_until_the_host_carries_it_forward(agent):
    guarded_edit(agent.path, "8080", "9090")
    assert state_of(agent.path) == "pending"
    agent.record(user("Go on."))
    assert state_of(agent.path) == "pending"
    agent.append(assistant("Going on."))
    assert state_of(agent.path) == "accepted"


def test_a_turn_that_the_log_lacks_is_no_evidence(agent):
    guarded_edit(agent.path, "8080", "9090")
    with_line(agent, "[[CTX_TURN 9 role=user]]\nTyped by somebody.")
    assert state_of(agent.path) == "pending"


def test_a_host_that_renumbers_and_joins_turns_still_shows_acceptance(agent):
    guarded_edit(agent.path, "8080", "9090")
    text = read(agent.path).replace("role=toolResult", "role=user").replace("TURN ", "TURN 1")
    agent.append(user("Go on."), onto=text)
    assert state_of(agent.path) == "accepted"


@pytest.mark.parametrize(
    "edit", [("8080", "9090"), ("[[CTX_TURN 4 role=assistant]]\nDone.\n\n", "")]
)
def test_an_overwritten_edit_is_reported_and_can_be_reapplied(agent, edit):
    before = read(agent.path)
    guarded_edit(agent.path, *edit)
    agent.append(user("Go on."), onto=before)
    published = read(agent.path)
    assert state_of(agent.path) == "overwritten"
    assert ctxls("reapply", agent.path).status == 0
    assert (read(agent.path), state_of(agent.path)) == (replaced(published, *edit), "pending")


def test_a_broken_file_that_outlasts_a_failed_request_was_rejected(agent):
    with_line(agent, INVENTED)
    assert state_of(agent.path) == "unknown"
    agent.record(assistant("") | {"stopReason": "error"})
    assert state_of(agent.path) == "rejected"
    guarded_edit(agent.path, INVENTED, "")
    assert state_of(agent.path) == "pending"


def test_a_log_without_images_makes_every_reference_unknown(agent):
    assert rules_in(with_line(agent, INVENTED)) == ["unknown-image"]


@pytest.mark.parametrize("derivation", [digest_of_bytes, digest_of_base64])
def test_a_seen_id_shows_how_ids_are_derived(derivation):
    agent = PrimeAgent(user("Look.", image()), image_id=derivation)
    assert rules_in(agent.path) == []
    write(agent.path, f"Only this.\n{INVENTED}\n")
    assert rules_in(agent.path) == ["unknown-image"]


def test_ids_of_an_unknown_derivation_stay_unverified():
    agent = PrimeAgent(user("Look.", image()), image_id=lambda data: "cd" * 32)
    assert set(rules_in(with_line(agent, INVENTED))) == {"unverified-image"}
    assert checked(agent.path)["verdict"] == "unverified"


def test_a_missing_log_gives_no_false_error(agent):
    agent.log.unlink()
    file = checked(with_line(agent, f"[[CTX_IMAGE {PICTURE_ID}]]"))
    assert file["verdict"] == "unverified"
    assert str(agent.log) in file["skipped"][0]


def test_logged_text_excuses_a_line_but_tool_arguments_do_not():
    broken = "[[CTX_TURN 7 role=user]"
    assert rules_in(PrimeAgent(*exchange("c1", broken), name="output").path) == []
    call = {"type": "toolCall", "id": "c1", "name": "write", "arguments": {"text": broken}}
    agent = PrimeAgent(assistant("Tidying.", call), name="arguments")
    write(agent.path, f"Go.\n{broken}\nAgain.\n")
    assert rules_in(agent.path) == ["malformed-header"]


def test_subagents_are_found_with_their_logs(agent):
    child = PrimeAgent(user("Search the docs."), name="child", parent=agent)
    listed = {each["path"]: each for each in ctxls("list", "--format", "json").json["contexts"]}
    facts = {
        path: (each["prompt"], each["subagent"], each["project"]) for path, each in listed.items()
    }
    assert facts == {
        str(agent.path): ("Use port 8080.", False, "/projects/tides"),
        str(child.path): ("Search the docs.", True, "/projects/tides"),
    }
    assert rules_in(with_line(child, INVENTED)) == ["unknown-image"]


def test_mid_turn_is_told_from_the_log_and_the_lease(agent):
    def is_busy():
        return LiveFile(agent.path).inspect().sync_status.busy

    assert not is_busy()
    agent.append(user("Go on."))
    assert is_busy()
    with subprocess.Popen([sys.executable, "-c", ""]) as ended:
        agent.take_lease(ended.pid)
    assert not is_busy()
    agent.take_lease(os.getpid())
    assert is_busy()


def test_nothing_but_the_live_file_changes_in_its_directory(agent, monkeypatch):
    before, base = contents(agent.home), read(agent.path)
    monkeypatch.setenv("EDITOR", "sed -i s/Done/Finished/")
    assert guarded_save(agent.path, base, replaced(base, "8080", "9090")).succeeded
    for command, *options in (
        ["check", "--fix"],
        ["show"],
        ["edit"],
        ["trim", "--to", 300],
        ["log"],
        ["diff", 1],
        ["restore", 2],
        ["forget"],
    ):
        assert ctxls(command, agent.path, *options).status == 0, command
    assert contents(agent.home) == before | {agent.path: replaced(base, "8080", "9090").encode()}


def test_history_is_capped_in_count_and_keeps_the_newest(agent, monkeypatch):
    monkeypatch.setattr(history_caps, "MAX_OBSERVED_REVISIONS", 6)
    for number in range(20):
        agent.append(user(f"Step {number}."))
        assert len(revisions(agent.path)) <= 6
    assert "Step 19." in ctxls("show", agent.path, "--revision", "accepted").out


def test_history_is_capped_in_size(agent, monkeypatch):
    monkeypatch.setattr(history_caps, "MAX_OBSERVED_BYTES", 400_000)
    for _ in range(20):
        state_of(write(agent.path, os.urandom(50_000).hex()))
    assert LiveFile(agent.path).host.ledger.path.stat().st_size <= 400_000


def test_history_is_capped_in_age(agent, monkeypatch):
    state_of(agent.path)
    monkeypatch.setattr(history_caps, "MAX_AGE_DAYS", 0)
    assert [each["revision"] for each in revisions(with_line(agent, "More."))] == [2]


def test_forget_leaves_no_text_behind(agent, private_home):
    guarded_edit(agent.path, "8080", "9090")
    assert "1 file" in ctxls("forget", agent.path).out
    assert not any(contents(private_home / "state").values())


@pytest.mark.parametrize("damage", [b"not a database" * 100, b""])
def test_a_corrupt_ledger_is_named_and_does_not_stop_a_repair(agent, damage):
    state_of(agent.path)
    ledger = LiveFile(agent.path).host.ledger.path
    ledger.write_bytes(damage)
    assert "corrupt" in json.dumps(checked(agent.path)["skipped"])
    assert guarded_edit(agent.path, "8080", "9090").succeeded
    assert ledger.read_bytes() == damage


def test_a_deleted_last_turn_that_is_said_again_was_not_overwritten(agent):
    guarded_edit(agent.path, "[[CTX_TURN 4 role=assistant]]\nDone.\n\n", "")
    agent.append(assistant("Done."))
    assert state_of(agent.path) == "accepted"


@pytest.mark.parametrize(
    "later", [("keep the API", "keep the public API"), ("[[CTX_TURN 5 role=assistant]]\n", "")]
)
def test_a_saved_turn_that_is_reworded_or_joined_was_not_overwritten(agent, later):
    guarded_edit(agent.path, "Done.\n", "Done.\n\n[[CTX_TURN 5 role=assistant]]\nI keep the API.\n")
    write(agent.path, replaced(read(agent.path), *later))
    assert state_of(agent.path) != "overwritten"
    assert ctxls("reapply", agent.path).status == 2


@pytest.mark.parametrize("second", ["7070", "8080"])
def test_the_host_may_publish_on_top_of_an_earlier_save(agent, second):
    guarded_edit(agent.path, "8080", "9090")
    first = read(agent.path)
    guarded_edit(agent.path, "9090", second)
    agent.append(user("Go on."), onto=first)
    published = read(agent.path)
    assert state_of(agent.path) == "overwritten"
    assert ctxls("reapply", agent.path).out == "merged: Saved, keeping what changed meanwhile.\n"
    assert read(agent.path) == replaced(published, "9090", second)


def test_an_overwritten_edit_can_be_reapplied_after_a_later_one_was_accepted(agent):
    before = read(agent.path)
    guarded_edit(agent.path, "8080", "9090")
    agent.append(user("Go on."), onto=before)
    assert "can be reapplied" in guarded_save(agent.path, before, before).message
    guarded_edit(agent.path, "Done.", "Finished.")
    agent.append(assistant("Going on."))
    assert ctxls("reapply", agent.path).status == 0
    assert ("9090" in read(agent.path), "Finished." in read(agent.path)) == (True, True)
