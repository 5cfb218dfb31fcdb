"""Starts the real agents that `tests/agents/install` installed, against a provider on loopback.

Each gets an empty environment, a new home and a dummy key, so that no setting or credential of the
person who runs the tests is ever used.

    provider = Provider(responder=answer_side_request)
    agent = ClaudeCode(tmp_path, provider.url)
    provider.script(Reply(calls=[agent.shell("ls")]), "Done.")
    ran = agent.run("Look around.")  # Under `ctxls run`. `resume=True` goes on from there.
    agent.edit("Look around.", "Look up.")  # From a script's function, this is in mid-turn.
    with agent.screen() as screen:  # That of Claude Code, Codex or Gemini CLI.
        screen.submit("Look again.")

For other languages, `python -m support.agents NAME FOLDER URL PROMPT`, run in `tests/` with
CTXLS_STATE_DIR set, prepares an agent and prints the `command`, `cwd` and `env` that start it.
"""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from support.commands import Ran, ctxls_process
from support.files import read
from support.isolation import CACHE
from support.provider import Call
from support.screen import Screen

PACKAGES = CACHE / "agents" / "node_modules"
RECENT_NODE = CACHE / "editors" / "bin" / "node"
SUMMARY = "<summary>The sky was looked at.</summary>"
# Words from each agent's own request for a summary.
_ASKS_FOR_SUMMARY = (
    "CRITICAL: Respond with TEXT ONLY",
    "CONTEXT CHECKPOINT COMPACTION",
    "You are a context summarization",
    "First, reason in your scratchpad. Then, generate the updated <state_snapshot>",
    "Critically evaluate the <state_snapshot>",
)


def asks_for_summary(request):
    return any(words in request.text for words in _ASKS_FOR_SUMMARY)


def asks_for_title_as_json(request):
    """As Claude Code and Codex do, in their screens only."""
    output = request.body.get("output_config") or request.body.get("text") or {}
    return "title" in (output.get("format") or {}).get("schema", {}).get("properties", {})


def answer_side_request(request):
    """Keeps titles and summaries from using up a test's script."""
    if re.search("You are a title generator|Summarize the user's primary intent", request.text):
        return "A title"
    if '"complexity_score"' in request.text:  # Gemini CLI chooses a model by it.
        return json.dumps({"complexity_reasoning": "It is hard.", "complexity_score": 90})
    if asks_for_title_as_json(request):
        return json.dumps({"title": "A title"})
    return SUMMARY if asks_for_summary(request) else None


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


def replace_window(path, tokens):
    path.write_text(read(path).replace("200000", str(tokens)))
    return tokens


class Agent:
    name: str
    program: str  # A pattern below PACKAGES. Without install scripts, not all of `.bin` works.
    writes_back = False  # A later request then shows what the gateway did, and not the store.

    def __init__(self, folder, url):
        installed = min(PACKAGES.glob(self.program), default=None)
        if not (installed and RECENT_NODE.exists()):
            stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
            stop(f"{self.name} is not installed: run `tests/run agents`.")
        self.home, self.project, programs = (folder / name for name in ("home", "project", "bin"))
        for each in (self.home, self.project, programs, folder / "tmp"):
            each.mkdir(parents=True)
        (programs / self.name).symlink_to(installed)
        (programs / "node").symlink_to(RECENT_NODE)
        self.environment = {
            "HOME": str(self.home),
            "TMPDIR": str(folder / "tmp"),
            "PATH": f"{programs}:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "CTXLS_STATE_DIR": os.environ["CTXLS_STATE_DIR"],
        }
        self.configure(url)

    def command(self, *arguments, options=()):
        options = [*options, *["--no-write-back"] * (not self.writes_back)]
        return [sys.executable, "-m", "ctxls", "run", *options, "--", self.name, *arguments]

    def execute(self, command):
        ended = subprocess.run(
            command,
            cwd=self.project,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=240,
        )
        return Ran(ended.returncode, ended.stdout, ended.stderr)

    def run(self, prompt, *arguments, resume=False, options=()):
        """`resume` is True for the last conversation, or the ID of one. `options` are ctxls's."""
        words = self.arguments(prompt, resume)
        return self.execute(self.command(*words, *arguments, options=options))

    def screen(self, *arguments, options=(), direct=False):
        """Its interactive screen, ready for a prompt. If `direct`, it runs without ctxls."""
        words = [*self.prepare_screen(), *arguments]
        command = [self.name, *words] if direct else self.command(*words, options=options)
        screen = Screen(command, self.project, self.environment)
        try:
            screen.wait_for(self.ready_sign)
        except BaseException:
            screen.close()
            raise
        return screen

    def live_files(self):
        """Oldest first."""
        found = Path(self.environment["CTXLS_STATE_DIR"]).glob("**/clm/context.txt")
        return sorted(found, key=lambda path: path.stat().st_mtime_ns)

    def live_file(self, text=""):
        """The newest that holds `text`. It is written while the request travels, so this waits."""
        deadline = time.monotonic() + 60
        while not (holders := [path for path in self.live_files() if text in read(path)]):
            assert time.monotonic() < deadline, f"No live file holds {text!r}."
            time.sleep(0.02)
        return holders[-1]

    def edit(self, old, new, *options):
        """Replaces a text through the guarded save, and returns the live file."""
        live = self.live_file(old)
        with TemporaryDirectory() as folder:
            base, draft = Path(folder, "base.txt"), Path(folder, "draft.txt")
            base.write_bytes(live.read_bytes())
            draft.write_bytes(read(base).replace(old, new).encode())
            saved = ctxls_process("save", live, "--from", draft, "--base", base, *options)
        assert saved.status == 0, saved
        return live

    def reading(self, path):
        """A call of the tool that it would read a file with."""
        return self.shell(f"cat '{path}'")

    def shrink_window(self):
        """By its own settings, so that a test fills it soon. Returns the tokens that it holds."""
        pytest.skip(f"{self.name} has no setting for its window.")

    def compacting(self):
        """For the run in which it is to compact, if a reply's usage is not enough."""
        return nullcontext()

    def resuming(self, resume, option):
        return [] if not resume else ["--continue"] if resume is True else [option, resume]


class ClaudeCode(Agent):
    name, program = "claude", "@anthropic-ai/claude-code-*/claude"
    ready_sign = "manual mode on"
    permissions = ("--permission-mode", "default", "--allowedTools", "Bash")

    def configure(self, url):
        self.environment |= {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
        }

    def arguments(self, prompt, resume):
        return [*self.permissions, "-p", prompt, *self.resuming(resume, "--resume")]

    def prepare_screen(self):
        """Answers the questions of a first start. Returns the arguments for the screen."""
        path = self.home / ".claude.json"
        answers = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": ["dummy"], "rejected": []},
            "projects": {str(self.project): {"hasTrustDialogAccepted": True}},
        }
        write_json(path, (json.loads(read(path)) if path.exists() else {}) | answers)
        return self.permissions

    def shell(self, command):
        return Call("Bash", {"command": command})

    def reading(self, path):
        return Call("Read", {"file_path": str(path)})

    def shrink_window(self):
        self.environment["CLAUDE_CODE_AUTO_COMPACT_WINDOW"] = "100000"
        return 100_000


class Codex(Agent):
    name, program = "codex", ".bin/codex"
    ready_sign = "test-model default"
    settings = """
        check_for_update_on_startup = false
        sandbox_mode = "danger-full-access"
        analytics.enabled = false
        features.plugins = false
        features.apps = false
    """

    def configure(self, url):
        self.environment["TEST_KEY"] = "dummy"
        self.write_config(f"""
            model = "test-model"
            model_provider = "test"
            [model_providers.test]
            name = "Test"
            base_url = "{url}/v1"
            wire_api = "responses"
            env_key = "TEST_KEY"
        """)

    def write_config(self, text):
        (self.home / ".codex").mkdir(exist_ok=True)
        (self.home / ".codex" / "config.toml").write_text(self.settings + text)

    def arguments(self, prompt, resume):
        resuming = ["resume", "--last" if resume is True else resume] if resume else []
        return ["exec", "--skip-git-repo-check", *resuming, prompt]

    def prepare_screen(self):
        path, table = self.home / ".codex" / "config.toml", f'[projects."{self.project}"]'
        if table not in (text := read(path)):
            path.write_text(f'{text}\n{table}\ntrust_level = "trusted"\n')
        return []

    def shell(self, command):
        return Call("exec_command", {"cmd": command, "login": False})

    def shrink_window(self):
        path = self.home / ".codex" / "config.toml"
        path.write_text(f"model_context_window = 50000\n{read(path)}")
        return 50_000


class GeminiCli(Agent):
    name, program = "gemini", ".bin/gemini"
    ready_sign = "Type your message"
    allowed_tools = ("run_shell_command",)

    def configure(self, url, share=0.5):
        """It compacts at this share of its window."""
        endpoints = ("GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL", "CODE_ASSIST_ENDPOINT")
        self.environment |= dict.fromkeys(endpoints, url) | {
            "GEMINI_API_KEY": "dummy",
            "GEMINI_MODEL": "gemini-3.1-pro-preview",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_CLI_NO_RELAUNCH": "true",
            "NODE_COMPILE_CACHE": str(CACHE / "agents" / "compiled"),
            "GEMINI_CLI_SYSTEM_SETTINGS_PATH": str(self.home / "no-system-settings.json"),
        }
        settings = {
            "model": {"compressionThreshold": share, "disableLoopDetection": True},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "tools": {"useRipgrep": False, "allowed": self.allowed_tools},
        }
        write_json(self.home / ".gemini" / "settings.json", settings)

    def arguments(self, prompt, resume):
        resuming = ["--resume", "latest" if resume is True else resume] if resume else []
        return ["-p", prompt, *resuming]

    @contextmanager
    def compacting(self):
        """It compacts only before a prompt, by its own count, and `-p` has no `/compress`."""
        self.configure(self.environment["CODE_ASSIST_ENDPOINT"], share=1e-4)
        yield
        self.configure(self.environment["CODE_ASSIST_ENDPOINT"])

    def prepare_screen(self):
        return []

    def shell(self, command):
        return Call("run_shell_command", {"command": command})

    def shrink_window(self):
        self.configure(self.environment["CODE_ASSIST_ENDPOINT"], share=50_000 / 2**20)
        return 50_000


class OpenCode(Agent):
    name, program = "opencode", "opencode-*-*/bin/opencode"

    def configure(self, url, package="@ai-sdk/openai-compatible", model="test-model"):
        features = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "SHARE")
        for feature in (*features, "CLAUDE_CODE"):
            self.environment[f"OPENCODE_DISABLE_{feature}"] = "1"
        self.environment["npm_config_offline"] = "true"
        provider = {
            "npm": package,
            "options": {"baseURL": f"{url}/v1", "apiKey": "dummy"},
            "models": {model: {"limit": {"context": 200_000, "output": 8000}}},
        }
        write_json(
            self.home / ".config" / "opencode" / "opencode.json",
            {
                "model": f"test/{model}",
                "enabled_providers": ["test"],
                "provider": {"test": provider},
            },
        )

    def arguments(self, prompt, resume):
        return ["run", prompt, *self.resuming(resume, "--session")]

    def shell(self, command):
        return Call("bash", {"command": command, "description": "Runs a command"})

    def reading(self, path):
        return Call("read", {"filePath": str(path)})

    def shrink_window(self):
        return replace_window(self.home / ".config" / "opencode" / "opencode.json", 50_000)


class Pi(Agent):
    name, program = "pi", ".bin/pi"

    def configure(self, url):
        self.environment |= {"PI_OFFLINE": "1", "PI_SKIP_VERSION_CHECK": "1", "PI_TELEMETRY": "0"}
        provider = {
            "baseUrl": url,
            "api": "anthropic-messages",
            "apiKey": "dummy",
            "models": [{"id": "test-model", "reasoning": True, "contextWindow": 200_000}],
        }
        folder = self.home / ".pi" / "agent"
        write_json(folder / "models.json", {"providers": {"test": provider}})
        settings = {"defaultProvider": "test", "defaultModel": "test-model"}
        write_json(folder / "settings.json", settings | {"compaction": {"keepRecentTokens": 1}})

    def arguments(self, prompt, resume):
        return ["-p", prompt, *self.resuming(resume, "--session")]

    def shell(self, command):
        return Call("bash", {"command": command})

    def reading(self, path):
        return Call("read", {"path": str(path)})

    def shrink_window(self):
        return replace_window(self.home / ".pi" / "agent" / "models.json", 60_000)


AGENTS = [ClaudeCode, Codex, GeminiCli, OpenCode, Pi]

if __name__ == "__main__":
    name, folder, url, prompt = sys.argv[1:]
    (agent,) = (kind(Path(folder), url) for kind in AGENTS if kind.name == name)
    if isinstance(agent, ClaudeCode):
        agent.prepare_screen()
    command = agent.command(*agent.arguments(prompt, resume=False))
    print(json.dumps({"command": command, "cwd": str(agent.project), "env": agent.environment}))
