"""Where each agent's requests would go. No agent is started, and no address is called."""

import json
import os
from pathlib import Path

import pytest

from ctxls.agents.launch import UnservableError, loopback_exemption

FIRST_ROUTE = "http://127.0.0.1:1/1"
USER, PROJECT = "home/.claude/settings.json", "project/.claude/settings.json"
LOCAL = "project/.claude/settings.local.json"
CONFIG = "home/.codex/config.toml"
OWN_PROVIDER = 'model_provider = "own"\n[model_providers.own]\nbase_url = "user"'


def settings(url, **others):
    return json.dumps({"env": {"ANTHROPIC_BASE_URL": url}, **others})


def test_any_program_goes_to_the_defaults_of_the_sdks(prepare, routes):
    launch = prepare("python3", "agent.py")
    assert set(routes.upstreams) == {"https://api.anthropic.com", "https://api.openai.com/v1"}
    assert launch.arguments == ("agent.py",)
    assert {"ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "OPENAI_API_BASE"} <= launch.variables.keys()


def test_any_program_keeps_the_endpoints_that_it_had(prepare, routes):
    prepare("aider", ANTHROPIC_BASE_URL="first", OPENAI_API_BASE="second")
    assert set(routes.upstreams) == {"first", "second"}


@pytest.mark.parametrize("program", ["claude", "/opt/my tools/claude", "Claude.exe"])
def test_claude_goes_to_anthropic_by_default(program, prepare, routes):
    launch = prepare(program, "-c")
    assert routes.upstreams == ["https://api.anthropic.com"]
    assert (launch.arguments, launch.variables["ANTHROPIC_BASE_URL"]) == (("-c",), FIRST_ROUTE)


@pytest.mark.parametrize(
    ("layers", "arguments", "winner"),
    [
        ([], [], "shell"),
        ([USER], [], USER),
        ([USER, PROJECT], [], PROJECT),
        ([USER, PROJECT, LOCAL], [], LOCAL),
        ([USER, PROJECT, LOCAL], ["--setting-sources=user"], USER),
        ([LOCAL], ["--settings", settings("option")], "option"),
        ([USER], ["--", "--settings", settings("prompt")], USER),
    ],
)
def test_claude_s_settings_outrank_its_shell(layers, arguments, winner, prepare, routes):
    files = {name: "\ufeff" + settings(name) + "\r\n" for name in layers}
    prepare("claude", "-p", *arguments, files=files, ANTHROPIC_BASE_URL="shell")
    assert routes.upstreams == [winner]


@pytest.mark.parametrize("program", ["claude", "npx"])
@pytest.mark.parametrize(
    ("environment", "added"),
    [({}, "true"), ({"ENABLE_TOOL_SEARCH": "auto"}, None), ({"ANTHROPIC_BASE_URL": "own"}, None)],
)
def test_tool_search_stays_as_it_would_have_been(program, environment, added, prepare):
    assert prepare(program, **environment).variables.get("ENABLE_TOOL_SEARCH") == added


def test_tool_search_in_claude_s_settings_is_left_alone(prepare):
    launch = prepare("claude", files={USER: json.dumps({"env": {"ENABLE_TOOL_SEARCH": "false"}})})
    assert "ENABLE_TOOL_SEARCH" not in launch.variables


def test_claude_keeps_the_rest_of_its_settings_option(prepare):
    launch = prepare("claude", "--settings", settings("option", model="m"), "--", "prompt")
    *_, option, path, end, prompt = launch.arguments
    assert (option, end, prompt) == ("--settings", "--", "prompt")
    written = json.loads(Path(path).read_text())
    assert (written["model"], written["env"]["ANTHROPIC_BASE_URL"]) == ("m", FIRST_ROUTE)


def test_a_project_chooses_claude_s_endpoint_only_once_it_is_trusted(prepare, routes, tmp_path):
    with pytest.raises(UnservableError, match="not trusted"):
        prepare("claude", files={PROJECT: settings("project")})
    state = {"projects": {str(tmp_path / "project"): {"hasTrustDialogAccepted": True}}}
    prepare("claude", files={"home/.claude.json": json.dumps(state)})
    assert routes.upstreams == ["project"]


def test_the_gateway_takes_over_the_proxy_in_claude_s_settings(prepare):
    prepare("claude", files={USER: '{"env": {"HTTPS_PROXY": "proxy", "OTHER": "x"}}'})
    assert (os.environ["HTTPS_PROXY"], os.environ.get("OTHER")) == ("proxy", None)


@pytest.mark.parametrize(
    ("arguments", "winner"),
    [
        ([], "user"),
        (["--profile", "work"], "profile"),
        (["exec", "-pwork", "-c", 'model_providers.own.base_url="option"'], "option"),
        (["--config=model_providers.own.base_url=unquoted"], "unquoted"),
    ],
)
def test_codex_keeps_its_provider(arguments, winner, prepare, routes):
    profile = 'model_providers.own.base_url = "profile"'
    files = {CONFIG: OWN_PROVIDER, "home/.codex/work.config.toml": profile}
    launch = prepare("codex", *arguments, files=files)
    assert routes.upstreams == [winner]
    assert launch.arguments == [*arguments, "-c", f'model_providers.own.base_url="{FIRST_ROUTE}"']


@pytest.mark.parametrize(
    ("login", "upstream"),
    [
        ("API key configured", "https://api.openai.com/v1"),
        ("Logged in using ChatGPT", "https://chatgpt.com/backend-api/codex"),
    ],
)
def test_codex_s_default_follows_its_login(login, upstream, prepare, routes, tmp_path):
    program = tmp_path / "codex"
    program.write_text(f"#!/bin/sh\necho {login} >&2")
    program.chmod(0o700)
    assert prepare(program).arguments == ["-c", f'openai_base_url="{FIRST_ROUTE}"']
    assert routes.upstreams == [upstream]


def test_opencode_keeps_its_inline_configuration(prepare, routes):
    launch = prepare("opencode", OPENCODE_CONFIG_CONTENT='{"model": "m", "plugin": ["theirs"]}')
    config = json.loads(launch.variables["OPENCODE_CONFIG_CONTENT"])
    assert (config["model"], config["plugin"][0], len(config["plugin"])) == ("m", "theirs", 2)
    assert routes.is_open_to_extension


def test_pi_gets_the_extension_except_in_a_subcommand(prepare, routes):
    option, extension, *rest = prepare("pi", "-c").arguments
    assert (option, Path(extension).is_file(), rest) == ("--extension", True, ["-c"])
    assert prepare("pi", "list").arguments == ("list",)
    assert not routes.is_open_to_extension


@pytest.mark.parametrize(
    ("command", "set_up", "cause"),
    [
        ("claude", {"CLAUDE_CODE_USE_BEDROCK": "1"}, "Bedrock"),
        ("claude", {"files": {USER: '{"env": {"CLAUDE_CODE_USE_VERTEX": 1}}'}}, "Vertex"),
        ("claude", {"files": {"system/managed-settings.json": settings("fixed")}}, "managed"),
        ("claude", {"files": {USER: "{"}}, "settings.json is not valid"),
        ("claude --bg", {}, "background"),
        ("codex", {"files": {CONFIG: 'model_provider = "amazon-bedrock"'}}, "Bedrock"),
        ("codex", {"files": {CONFIG: "= 1"}}, "config.toml is not valid"),
        ("codex --oss", {}, "cannot tell where"),
        ("opencode --pure", {}, "no plugins"),
        ("opencode attach", {}, "opencode serve"),
        ("opencode", {"OPENCODE_CONFIG_CONTENT": "[]"}, "JSON object"),
    ],
)
def test_a_set_up_that_cannot_be_served_is_named(command, set_up, cause, prepare, routes):
    with pytest.raises(UnservableError, match=cause):
        prepare(*command.split(), **set_up)
    assert routes.upstreams == []


@pytest.mark.parametrize(
    ("given", "expected"),
    [({}, "127.0.0.1"), ({"no_proxy": "a,b"}, "a,b,127.0.0.1"), ({"NO_PROXY": "*"}, "*")],
)
def test_no_proxy_stands_between_the_agent_and_the_gateway(given, expected):
    assert loopback_exemption(given) == {"NO_PROXY": expected, "no_proxy": expected}
