/** The real Claude Code that the tests installed, against the scripted provider on loopback. */

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { CHECKOUT, PYTHON } from "./places.mjs";

const TESTS = join(CHECKOUT, "tests");

class Provider {
  async start() {
    const stdio = ["pipe", "pipe", "inherit"];
    this.process = spawn(PYTHON, ["-m", "support.provider"], { cwd: TESTS, stdio });
    [this.url] = await once(createInterface({ input: this.process.stdout }), "line");
  }

  async control(path, body) {
    const request = body && { method: "POST", body: JSON.stringify(body) };
    return (await globalThis.fetch(`${this.url}/control/${path}`, request)).json();
  }

  script(...steps) {
    return this.control("script", steps);
  }

  release() {
    return this.control("release", {});
  }

  /** Answers every request that holds `words`. */
  repeat(words, step) {
    return this.control("repeat", { words, step });
  }

  /** The `count` of the requests that hold `words`, and the `text` of the last. */
  latest(words) {
    return this.control("latest", { words });
  }

  async count() {
    return (await this.control("requests")).length;
  }

  /** Waits for it. They are counted from 1. */
  request(number) {
    return this.control(`requests/${number}`);
  }

  stop() {
    this.process.stdin.end();
  }
}

/** Gives the editor, and so its terminals, the agent's own private environment and no other. */
export async function withClaudeCode(editor) {
  editor.provider = new Provider();
  await editor.provider.start();
  const words = ["claude", join(editor.root, "agent"), editor.provider.url, ""];
  const env = { ...process.env, CTXLS_STATE_DIR: editor.environment.CTXLS_STATE_DIR };
  const prepared = execFileSync(PYTHON, ["-m", "support.agents", ...words], { cwd: TESTS, env });
  const { cwd, env: own } = JSON.parse(prepared);
  editor.workspace = cwd;
  // On a loaded machine, two spinners keep the window from hearing the extension.
  mkdirSync(join(own.HOME, ".claude"));
  writeFileSync(join(own.HOME, ".claude/settings.json"), '{"prefersReducedMotion": true}');
  Object.assign(editor.environment, own);
}

export const bash = (command) => ({ calls: [{ name: "Bash", arguments: { command } }] });

export const CLAUDE_CODE = "claude --permission-mode default --allowedTools Bash";

export async function runAgent(vscode, command) {
  await vscode.run("ctxls: Run Agent…");
  await vscode.sees(vscode.picker, /Claude Code/);
  await vscode.choose("Another Command");
  await vscode.sees(vscode.picker, /as you would type it/);
  await vscode.keyboard.insertText(command);
  await vscode.keyboard.press("Enter");
}

/** It returns once the conversation has opened. */
export async function runClaudeCode(vscode, prompt) {
  await runAgent(vscode, `${CLAUDE_CODE} -p '${prompt}'`);
  await vscode.activeGroup.locator('.monaco-editor[data-uri^="ctxls:"]').waitFor();
}

/** Types into the active terminal. Fast keys would swallow the Enter. */
export async function submit(vscode, text) {
  await vscode.run("Terminal: Focus Terminal");
  await vscode.keyboard.type(text);
  await vscode.sees(vscode.terminal, new RegExp(`❯ ${text}`));
  await vscode.keyboard.press("Enter");
}
