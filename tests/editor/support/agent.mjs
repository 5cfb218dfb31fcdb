/** The real Claude Code that the tests installed, against the scripted provider on loopback. */

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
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
  Object.assign(editor.environment, JSON.parse(prepared).env);
}

export const bash = (command) => ({ calls: [{ name: "Bash", arguments: { command } }] });

/** Through Run Agent. It returns once the conversation has opened. */
export async function runClaudeCode(vscode, prompt) {
  await vscode.run("ctxls: Run Agent…");
  await vscode.sees(vscode.picker, /Claude Code/);
  await vscode.choose("Another Command");
  await vscode.sees(vscode.picker, /as you would type it/);
  const permissions = "--permission-mode default --allowedTools Bash";
  await vscode.keyboard.insertText(`claude ${permissions} -p '${prompt}'`);
  await vscode.keyboard.press("Enter");
  await vscode.activeGroup.locator('.monaco-editor[data-uri^="ctxls:"]').waitFor();
}
