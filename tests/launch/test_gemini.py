"""Where Gemini CLI's requests would go. It is not started, and no address is called."""

import json
import os

import pytest

from ctxls.agents.gemini.launch import prepare as prepare_gemini
from ctxls.agents.launch import Invocation, UnservableError

SETTINGS = "home/.gemini/settings.json"
WITH_KEY = "GOOGLE_GEMINI_BASE_URL"


@pytest.fixture
def gemini(prepare, tmp_path):
    system = {"GEMINI_CLI_SYSTEM_SETTINGS_PATH": str(tmp_path / "system" / "settings.json")}
    return lambda *arguments, **set_up: prepare("gemini", *arguments, **system, **set_up)


def test_each_way_to_sign_in_has_its_route(gemini, routes):
    launch = gemini("--resume")
    assert routes.upstreams == [
        "https://generativelanguage.googleapis.com",
        "https://aiplatform.googleapis.com",
        "https://cloudcode-pa.googleapis.com",
    ]
    assert {WITH_KEY, "GOOGLE_VERTEX_BASE_URL", "CODE_ASSIST_ENDPOINT"} <= launch.variables.keys()
    assert launch.arguments == ["--resume"]


@pytest.mark.parametrize(
    ("account", "host"),
    [
        ({"GOOGLE_CLOUD_LOCATION": "europe-west4"}, "europe-west4-aiplatform.googleapis.com"),
        ({"GOOGLE_CLOUD_LOCATION": "global"}, "aiplatform.googleapis.com"),
        ({"GOOGLE_CLOUD_LOCATION": "eu"}, "aiplatform.eu.rep.googleapis.com"),
        ({"GOOGLE_CLOUD_LOCATION": "other.example/"}, "aiplatform.googleapis.com"),
    ],
)
def test_vertex_follows_the_location(account, host, gemini, routes):
    gemini(**account)
    assert routes.upstreams[1] == f"https://{host}"


def test_an_env_file_chooses_the_endpoint_only_in_a_trusted_project(gemini, routes, tmp_path):
    text = f"\ufeff# Ours.\r\nexport {WITH_KEY}='file'\r\nHTTPS_PROXY=proxy # Ours too.\r\n"
    with pytest.raises(UnservableError, match="not trusted"):
        gemini(files={"project/.env": text})
    for decision in ("DO_NOT_TRUST", "TRUST_FOLDER"):
        assert "HTTPS_PROXY" not in os.environ
        rules = json.dumps({str(tmp_path / "project"): decision})
        gemini(files={"home/.gemini/trustedFolders.json": rules})
    gemini(**{WITH_KEY: "shell"})
    assert routes.upstreams[::3] == ["https://generativelanguage.googleapis.com", "file", "shell"]
    assert os.environ["HTTPS_PROXY"] == "proxy"


@pytest.mark.parametrize(
    "set_up",
    [
        {"GEMINI_SANDBOX": "docker"},
        {"files": {SETTINGS: '{"tools": {"sandbox": "podman",}} // A comment.'}},
    ],
)
def test_a_container_is_refused(set_up, gemini, routes):
    with pytest.raises(UnservableError, match="container"):
        gemini(**set_up)
    assert routes.upstreams == []


def test_the_policy_for_reading_keeps_the_persons_own_and_spares_subcommands(routes, tmp_path):
    def added_to(*arguments):
        (scratch := tmp_path / arguments[0]).mkdir()
        variables = {"GEMINI_CLI_HOME": str(tmp_path), "GEMINI_CLI_SYSTEM_SETTINGS_PATH": "none"}
        invocation = Invocation("gemini", arguments, variables, tmp_path, scratch, tmp_path / "out")
        return prepare_gemini(invocation, routes).arguments[len(arguments) :]

    own, ours = added_to("--resume")
    assert (own, ours.endswith(".toml")) == (f"--policy={tmp_path / '.gemini' / 'policies'}", True)
    assert (len(added_to("--policy", "mine")), added_to("mcp", "list")) == (1, [])
