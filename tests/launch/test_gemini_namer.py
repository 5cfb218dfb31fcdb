"""Which of Gemini CLI's sessions a request belongs to, by the transcripts that it is writing."""

import os

import pytest

from ctxls.agents.gemini.namer import TranscriptNamer
from ctxls.agents.limits import unlaunched
from ctxls.agents.sender import Purpose, Sender
from ctxls.dialects.endpoints.endpoint import Prompt
from support.transcripts import GeminiTranscript


@pytest.fixture
def project(tmp_path):
    return tmp_path / "my séance"


@pytest.fixture
def name_of(project):
    namer = TranscriptNamer(unlaunched(os.environ, project))

    def name_of(*texts):
        roles = ["user", "model"] * len(texts)
        history = [{"role": r, "parts": [{"text": t}]} for r, t in zip(roles, texts, strict=False)]
        return namer.named(Sender("gemini", purpose=Purpose.TURN), Prompt(history)).conversation

    return name_of


def test_two_sessions_with_one_prompt_are_told_apart_by_their_past(project, name_of):
    first = GeminiTranscript(project).prompt("Look up.").reply("Clouds.").prompt("Go on.")
    second = GeminiTranscript(project).prompt("Look down.").reply("Grass.").prompt("Go on.")
    assert name_of("Look up.", "Clouds.", "Go on.") == first.id
    assert name_of("Look down.", "Grass.", "Go on.") == second.id
    assert name_of("Look left.", "A wall.", "Go on.") is None


@pytest.mark.parametrize(("reply", "keeps_its_name"), [("Clouds.", True), ("Grass.", False)])
def test_only_its_own_checkpoint_leaves_a_session_its_name(project, name_of, reply, keeps_its_name):
    session = GeminiTranscript(project).prompt("Look.")
    assert name_of("Look.") == session.id
    old = [session.last["id"], session.reply("Clouds.").last["id"]]
    session.prompt("Look.").add("gemini", [{"text": reply}], tokens=None)
    session.append({"$patch": {"removeIds": old}}).prompt("Go on.")
    assert name_of("Look.", reply, "Go on.") == (session.id if keeps_its_name else None)
