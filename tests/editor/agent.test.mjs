/** A real agent, started and steered from the editor. */

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { bash, runClaudeCode, withClaudeCode } from "./support/agent.mjs";
import { sharedEditor } from "./support/editor.mjs";
import { eventually } from "./support/waits.mjs";

const { editor, scenario } = sharedEditor({ prepare: withClaudeCode });
const KEY = `ghp_${"aB3dE6gH9".repeat(4)}`;

/** Gives a function that waits for the scenario's Nth request. */
async function script(...steps) {
  const earlier = await editor.provider.count();
  await editor.provider.script(...steps);
  return (number) => editor.provider.request(earlier + number);
}

scenario("ctxls is on the PATH of a terminal", async (vscode) => {
  await vscode.run("Agent Contexts: Focus on Contexts View");
  await vscode.page.getByRole("button", { name: "Run the Demo Agent" }).waitFor();
  await vscode.run("Terminal: Create New Terminal");
  await vscode.sees(vscode.terminal, /[$#] /);
  await vscode.keyboard.type("ctxls list\n");
  await vscode.sees(vscode.terminal, /No live context was found/);
});

scenario("an edit saved in mid-turn is in the agent's next request", async (vscode) => {
  const request = await script({ ...bash("echo tide"), hold: true }, "All is well.");
  await runClaudeCode(vscode, "Look at the blue sky.");
  await vscode.select("blue sky");
  await vscode.keyboard.type("green sea");
  await vscode.save();
  await vscode.sees(await vscode.contextRow("Look at the"), /claude · claude-\S+ · running/);
  await editor.provider.release();
  const { text, refusal } = await request(2);
  assert.equal(refusal, null);
  assert.match(text, /Look at the green sea\..*tool_use.*tool_result/s);
  assert.doesNotMatch(text, /blue sky/);
  await vscode.sees(vscode.terminal, /All is well\./);
  await vscode.sees(vscode.status, /accepted/);

  const row = await vscode.contextRow("Look at the");
  await eventually(async () => assert.doesNotMatch(await vscode.textOf(row), /running/));
  await row.hover();
  await row.getByRole("button", { name: "Remove Conversation…" }).click();
  await vscode.dialog.getByRole("button", { name: "Remove" }).click();
  await vscode.sees(row, /saved · claude/); // The agent's own transcript stays.
  await vscode.tab("Look at the").waitFor({ state: "detached" });
});

scenario("a request is held, redacted, edited and stepped, and then all go", async (vscode) => {
  const request = await script(
    { ...bash(`echo ${KEY}; echo harbour-$((6*7))`), hold: true },
    bash("echo second"),
    "Finished.",
  );
  await runClaudeCode(vscode, "Count the boats.");
  await vscode.titleButton("Pause Agent").click();
  await vscode.sees(vscode.status, /Paused/);
  await editor.provider.release();
  await vscode.sees(vscode.status, /Request held/);
  await vscode.sees(await vscode.contextRow("Count the boats"), /request held/);

  await vscode.select(KEY);
  await vscode.codeAction("Redact the secret everywhere");
  await vscode.dialog.getByRole("button", { name: "Redact", exact: true }).click();
  await vscode.stopsShowing(/ghp_/);
  await vscode.select("the boats");
  await vscode.run("ctxls: Redact Selection Everywhere…");
  await vscode.dialog.getByRole("button", { name: "Redact and Purge" }).click();
  await vscode.sees(vscode.toasts, /It is erased/);
  await vscode.stopsShowing(/the boats/);
  await vscode.select("harbour-42");
  await vscode.keyboard.type("jetty");
  await vscode.page.locator('[id="ctxls.ctxls.step"]').click();
  const { text } = await request(2);
  assert.match(text, /jetty/);
  assert.doesNotMatch(text, /harbour-42|ghp_|the boats/);

  await vscode.select("echo second");
  await vscode.sees(vscode.status, /Request held/);
  await vscode.titleButton("Resume Agent").click();
  await vscode.sees(vscode.terminal, /Finished\./);
});

async function getStuck(vscode, prompt) {
  const failure = { status: 400, message: "messages.2.content.0: this block is not allowed" };
  const request = await script({ ...bash("echo one"), thinking: "Hm.", hold: true }, failure);
  await runClaudeCode(vscode, prompt);
  // Claude Code tries again at once, and the pause holds that request until the fix is made.
  await vscode.titleButton("Pause Agent").click();
  await vscode.sees(vscode.status, /Paused/);
  await editor.provider.release();
  await vscode.sees(vscode.status, /Request held/);
  await vscode.titleButton("Step").click();
  await vscode.sees(vscode.toasts, /stuck.*not allowed/);
  return request;
}

scenario("a stuck message's Fix All does nothing once more has been typed", async (vscode) => {
  await getStuck(vscode, "Tar the hull.");
  await vscode.select("the hull.");
  await vscode.keyboard.type("the keel.");
  await vscode.toasts.getByRole("button", { name: "Fix All" }).click();
  await vscode.sees(vscode.page.locator(".statusbar"), /out of date/);
  await vscode.select("[[CTX_PART");
});

scenario("a stuck conversation leads to its line, and Fix All frees it", async (vscode) => {
  const request = await getStuck(vscode, "Mend the net.");
  await vscode.toasts.getByRole("button", { name: "Go to Line" }).click();
  await vscode.sees(vscode.cursor, /Ln (?!1,)/);
  await vscode.hoverUntil(/provider refused/);
  await vscode.sees(vscode.status, /Stuck, held/);
  await vscode.run("ctxls: Fix All Problems");
  await vscode.becomesDirty();
  await vscode.sees(await vscode.contextRow("Mend the net"), /stuck/);
  await vscode.titleButton("Resume Agent").click();
  assert.doesNotMatch((await request(3)).text, /Hm\./);
  await vscode.sees(vscode.status, /^(?!.*Stuck).*accepted/);
});

scenario("a sub-agent lies under the conversation that started it", async (vscode) => {
  const task = {
    description: "Survey",
    prompt: "Survey the quay.",
    subagent_type: "general-purpose",
    run_in_background: false,
  };
  await script({ calls: [{ name: "Agent", arguments: task }], hold: true });
  await runClaudeCode(vscode, "Send a scout.");
  await (await vscode.contextRow("Send a scout")).waitFor();
  await editor.provider.release();
  const child = await vscode.contextRow("Survey the quay");
  await vscode.sees(child, /subagent/);
  assert.equal(await child.getAttribute("aria-level"), "3");
});

function plainClaudeCode(...words) {
  const options = { cwd: editor.workspace, env: editor.environment };
  const running = promisify(execFile)("claude", words, options);
  running.child.stdin.end();
  return running;
}

scenario("a saved conversation is found, followed, repaired and written back", async (vscode) => {
  const request = await script("The ferry leaves at six.", "It takes an hour.");
  await plainClaudeCode("-p", "When is the ferry?");
  const row = await vscode.contextRow("When is the ferry");
  await vscode.sees(row, /saved · claude/);
  await row.dblclick();
  await vscode.guarded();
  await vscode.select("at six");
  await vscode.keyboard.type("at nine");
  await vscode.save();
  await vscode.sees(vscode.status, /pending.*Write Back/);
  await plainClaudeCode("--continue", "-p", "How long does it take?");
  await vscode.select("It takes an hour.");
  await vscode.keyboard.type("It takes a day.");

  await vscode.titleButton("Write Back…").click();
  await vscode.sees(vscode.dialog, /When is the ferry.*2 turns changed/s);
  await vscode.dialog.getByRole("button", { name: "Write Back" }).click();
  await vscode.sees(vscode.toasts, /Written back\..*claude --resume/);
  await vscode.sees(vscode.status, /^(?!.*Write Back).*accepted/);
  assert.equal(await row.count(), 1);
  await plainClaudeCode("--continue", "-p", "Book it.");
  assert.match((await request(3)).text, /^(?!.*at six).*at nine.*takes a day.*Book it/s);

  await vscode.run("ctxls: Write Back…");
  await vscode.sees(vscode.toasts, /lacks no edit/);
  await vscode.run("ctxls: Undo Write-Back…");
  await vscode.dialog.getByRole("button", { name: "Undo Write-Back" }).click();
  const undone = vscode.toasts.filter({ hasText: "is undone" });
  await undone.getByRole("button", { name: "Resume in a Terminal" }).click();
  await vscode.sees(vscode.terminal, /at six.*takes an hour.*Book it/s);
});
