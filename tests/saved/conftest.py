import pytest

from support.transcripts import ClaudeTranscript


@pytest.fixture
def project(tmp_path, monkeypatch):
    (folder := tmp_path / "my séance").mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def transcript(project):
    saved = ClaudeTranscript(project).prompt("Use port 8080.")
    return saved.call("cat notes", "the sky is green").reply("It is set.")
