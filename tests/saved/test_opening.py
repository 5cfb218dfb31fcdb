"""The live file of a saved conversation, and how it follows its transcript."""

import re

from support.commands import checked, ctxls, rules_in, shown_texts, state_of
from support.files import guarded_edit, read, write
from support.transcripts import ClaudeTranscript, listed, opened, written_back


def tokens():
    return listed()["contexts"][0]["tokens"]


def test_it_shows_the_active_branch_after_the_last_compaction(transcript):
    fork = transcript.compaction("A summary.").reply("Understood.").leaf
    transcript.prompt("Abandoned.").reply("So be it.")
    transcript.leaf = fork
    transcript.prompt("Chosen.")
    assert shown_texts(opened()) == ["A summary.", "Understood.", "Chosen."]


def test_it_follows_the_agent_and_keeps_the_edits(transcript):
    assert guarded_edit(live := opened(), "green", "blue").succeeded
    transcript.prompt("And now?").reply("Nothing.")
    assert shown_texts(live)[-4:] == ["the sky is blue", "It is set.", "And now?", "Nothing."]
    assert (state_of(live), listed()["contexts"][0]["state"]) == ("pending", "pending")


def test_an_invalid_file_is_kept_and_follows_once_it_is_mended(transcript):
    valid = read(live := opened())
    write(live, broken := valid.replace("It is set.", "[[CTX_IMAGE 0123456789ab]]"))
    transcript.prompt("And now?")
    ran = ctxls("check")
    assert (ran.status, "may lack the agent's latest turns" in ran.err) == (1, True)
    assert read(live) == broken
    write(live, valid)
    assert shown_texts(live)[-1] == "And now?"


def test_the_count_follows_the_stored_usage(project):
    saved = ClaudeTranscript(project).prompt("Go.").call("a", "x" * 90_000, tokens=20_000)
    saved.reply("Done.", tokens=50_000)
    live = opened()
    assert abs(tokens() - 50_000) < 100
    assert guarded_edit(live, "x" * 90_000, "Short.").succeeded
    assert abs(tokens() - 20_000) < 100
    written_back()
    assert abs(tokens() - 20_000) < 100


def test_a_stored_refusal_is_a_finding_until_a_reply_comes(transcript):
    transcript.prompt("Go on.").refusal("messages.2.content.0: this result is unwelcome")
    (finding,) = checked(live := opened())["findings"]
    assert (finding["rule"], "unwelcome" in finding["message"]) == ("provider-refused", True)
    assert listed()["contexts"][0]["stuck"]
    transcript.prompt("Again.").reply("It works.", tokens=100)
    assert rules_in(live) == []


def test_a_stuck_conversation_is_fixed_with_no_request(project):
    saved = ClaudeTranscript(project).prompt("Look.").call("cat", "half \ud83d a face")
    saved.refusal("The request body is not valid JSON: no low surrogate in string")
    assert ctxls("check").status == 1
    ctxls("check", "--fix", "--unsafe-fixes")
    written_back()
    assert re.search("half [^\ud83d]+ a face", saved.sent)
    assert ctxls("check").status == 0
