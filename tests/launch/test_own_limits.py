"""Where each agent compacts, by its settings. `tests/agents` holds some against the real agents."""

import json

import pytest

from ctxls.agents.launch import Invocation
from ctxls.agents.limits import LimitClues, limit_of
from ctxls.agents.model_limits import condensed, input_limit, model_limit
from ctxls.agents.table import agent_for

CLAUDE, CODEX = "home/.claude/settings.json", "home/.codex/config.toml"
OPENCODE, PI = "home/.config/opencode/opencode.json", "home/.pi/agent/settings.json"
NEW, OLD = "claude-opus-5-5", "claude-sonnet-4-5-20250929"


@pytest.fixture
def limit(prepare, tmp_path):
    def limit(agent, model, files=None, reported=None, **environment):
        for name, content in (files or {}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            text = content if isinstance(content, str) else json.dumps(content)
            (tmp_path / name).write_text(text)
        invocation = Invocation("", [], environment, tmp_path / "project", tmp_path / "scratch")
        return limit_of(agent_for(agent), LimitClues(invocation, model, reported))

    return limit


def opencode(limit, **others):
    return {OPENCODE: {"provider": {"own": {"models": {"m": {"limit": limit}}}}, **others}}


@pytest.mark.parametrize(
    ("agent", "model", "given", "tokens", "source"),
    [
        ("claude", NEW, {}, 367_000, "default"),
        ("claude", "claude-opus-4-6", {}, 167_000, "default"),
        ("claude", NEW, {"files": {CLAUDE: {"autoCompactWindow": "250k"}}}, 217_000, "setting"),
        ("claude", NEW, {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "5"}, 67_000, "COMPACT_WINDOW"),
        ("claude", NEW, {"CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": "50"}, 490_000, "PCT_OVERRIDE"),
        ("claude", OLD, {"DISABLE_AUTO_COMPACT": "1"}, 177_000, "auto-compaction off"),
        ("codex", "gpt-5.5", {"reported": 258_400}, 244_800, "reported"),
        ("codex", "m", {"files": {CODEX: "model_context_window = 50000"}}, 45_000, "setting"),
        ("codex", "m", {"files": {CODEX: "model_auto_compact_token_limit = 9000"}}, 9000, "limit"),
        ("opencode", "m", {"files": opencode({"context": 50_000, "output": 8000})}, 42_000, "Open"),
        ("opencode", "m", {"reported": 168_000}, 168_000, "OpenCode"),
        ("pi", "m", {"reported": 60_000}, 43_616, "reserveTokens"),
        (
            "pi",
            "m",
            {"reported": 60_000, "files": {PI: {"compaction": {"enabled": False}}}},
            60_000,
            "compaction off",
        ),
        ("aider", "gpt-5", {}, 272_000, "LiteLLM"),
        ("aider", "home-made", {}, None, None),
    ],
)
def test_the_limit_is_the_agents_own_and_names_its_source(
    limit, agent, model, given, tokens, source
):
    found = limit(agent, model, **given)
    assert (found and found.tokens) == tokens
    assert found is None or source in found.explanation


@pytest.mark.parametrize("settings", ["{", "[]", '{"compaction": 5}'])
def test_settings_that_cannot_be_read_leave_the_models_limit(limit, settings):
    assert limit("pi", "gpt-4o", {PI: settings}).tokens == model_limit("gpt-4o").tokens


def test_a_model_that_takes_less_than_its_agent_expects_sets_the_limit(limit):
    assert limit("codex", "gpt-4o").tokens == model_limit("gpt-4o").tokens < 128_000


@pytest.mark.parametrize(
    ("model", "tokens"),
    [
        ("gpt-5", 272_000),
        ("openai/GPT-5-2025-08-07", 272_000),
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", 200_000),
        ("claude-opus-19-1", 1_000_000),
        ("", None),
    ],
)
def test_a_model_is_found_under_any_of_its_names(model, tokens):
    assert input_limit(model) == tokens


def test_the_table_keeps_the_lowest_limit_of_each_makers_chat_model():
    def entry(provider, tokens, mode="chat"):
        return {"litellm_provider": provider, "max_input_tokens": tokens, "mode": mode}

    catalogue = {
        "gpt-5": entry("openai", 400_000),
        "azure/gpt-5-2025-08-07": entry("azure", 272_000),
        "reseller/gpt-5": entry("reseller", 8000),
        "text-embedding": entry("openai", 8191, "embedding"),
    }
    assert condensed(catalogue) == {272_000: "gpt-5"}
