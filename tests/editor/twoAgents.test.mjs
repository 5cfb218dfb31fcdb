/** Two real agents at work in one folder. Each step goes on from the one before it. */

import assert from "node:assert/strict";
import { bash, CLAUDE_CODE, runAgent, submit, withClaudeCode } from "./support/agent.mjs";
import { sharedEditor } from "./support/editor.mjs";
import { eventually } from "./support/waits.mjs";

const { editor, step } = sharedEditor({ prepare: withClaudeCode });
const AUTH = "in the auth module";
const BILLING = "in the billing module";
const WORK = bash("sleep 0.5; echo round-$RANDOM$RANDOM");
/** On a loaded machine, the window cannot keep up with two quick agents. */
const SLOW_WORK = bash("sleep 3; echo round-$RANDOM$RANDOM");

const latest = (words) => editor.provider.latest(words);
const rowOf = (vscode, name) => vscode.treeRows("Contexts").filter({ hasText: name });
const terminalTab = (vscode, name) =>
  vscode.page.locator(".terminal-tabs-entry", { hasText: name });

/** The second from now, since one that is under way may be older than what was just done. */
async function laterRequest(words) {
  const { count } = await latest(words);
  return eventually(async () => {
    const request = await latest(words);
    assert.ok(request.count >= count + 2);
    assert.equal(request.refusal, null);
    return request.text;
  });
}

async function click(row, name) {
  await row.hover();
  await row.getByRole("button", { name }).click();
}

step("each opens its own conversation, under a name of its own", async (vscode) => {
  for (const count of [1, 2]) {
    await runAgent(vscode, CLAUDE_CODE);
    if (count > 1) await terminalTab(vscode, "Agent").nth(1).waitFor();
    await vscode.sees(vscode.terminal, /manual mode on/);
  }
  await editor.provider.repeat(AUTH, SLOW_WORK);
  await editor.provider.repeat(BILLING, SLOW_WORK);
  await submit(vscode, `Please fix the failing tests ${BILLING}`);
  await vscode.sees(vscode.activeTab, /billing module/);
  await terminalTab(vscode, "billing module").waitFor();
  await terminalTab(vscode, "Agent").click();
  await submit(vscode, `Please fix the failing tests ${AUTH}`);
  await vscode.sees(vscode.activeTab, /auth module/);
  await terminalTab(vscode, "auth module").waitFor();
  await vscode.sees(await vscode.contextRow("auth module"), /running/);
  await vscode.sees(rowOf(vscode, "billing module"), /running/);
});

step("a row's button acts on that row, and the rows keep their order", async (vscode) => {
  await editor.provider.repeat(BILLING, WORK);
  await vscode.tab("billing module").click();
  const [auth, billing] = [rowOf(vscode, "auth module"), rowOf(vscode, "billing module")];
  const place = await auth.getAttribute("data-index");
  for (let round = 0; round < 3; round += 1) {
    if (round > 0) {
      await click(auth, "Resume");
      await laterRequest(AUTH);
    }
    await click(auth, "Pause");
    await vscode.sees(auth, /request held/);
    assert.doesNotMatch(await vscode.textOf(billing), /paused|held/);
    assert.equal(await auth.getAttribute("data-index"), place);
  }
  await laterRequest(BILLING);
  // Its held request would go unedited.
  assert.equal(await auth.getByRole("button", { name: "Remove" }).count(), 0);
});

step("a double click on Step lets one request go", async (vscode) => {
  await vscode.tab("auth module").click();
  await vscode.sees(vscode.status, /Request held/);
  const { count } = await latest(AUTH);
  await vscode.titleButton("Step").dblclick();
  await eventually(async () => assert.ok((await latest(AUTH)).count > count));
  await laterRequest(BILLING);
  await vscode.sees(vscode.status, /Request held/);
  assert.equal((await latest(AUTH)).count, count + 1);
});

step("old exchanges are deleted while the agent sends", async (vscode) => {
  await vscode.tab("billing module").click();
  const outputs = (await latest(BILLING)).text.match(/round-\d+/g).slice(0, 3);
  for (const output of outputs) {
    await vscode.select(output);
    await vscode.run("ctxls: Delete Tool Exchange");
    await vscode.save();
  }
  const text = await laterRequest(BILLING);
  assert.deepEqual(
    outputs.filter((output) => new RegExp(`${output}\\b`).test(text)),
    [],
  );
  assert.equal(await vscode.textOf(vscode.toasts), "");
});

step("auto-save sends the turn being typed once the cursor or focus leaves", async (vscode) => {
  await editor.configure({ "files.autoSave": "afterDelay", "files.autoSaveDelay": 100 });
  await vscode.select(BILLING);
  await vscode.keyboard.press("End");
  await vscode.keyboard.type(" Do not del");
  await vscode.sees(vscode.status, /turn \d+ is sent when you leave it/);
  assert.doesNotMatch(await laterRequest(BILLING), /Do not del/);
  await vscode.keyboard.type("ete them.");
  await vscode.keyboard.press("Control+End");
  await eventually(async () => assert.match((await latest(BILLING)).text, /Do not delete them/));

  await vscode.select("delete them.");
  await vscode.keyboard.press("End");
  await vscode.keyboard.type(" Be brief.");
  await vscode.sees(vscode.status, /is sent when you leave it/);
  assert.doesNotMatch(await laterRequest(BILLING), /Be brief/);
  await vscode.page.locator(".terminal-wrapper.active").click();
  await eventually(async () => assert.match((await latest(BILLING)).text, /them\. Be brief\./));
});

step("Keep Under a Size is stored for the conversation in front", async (vscode) => {
  await editor.provider.repeat(BILLING, bash("sleep 0.5; seq 1000 3000"));
  await vscode.run("ctxls: Keep Under a Size…");
  await vscode.sees(vscode.picker, /Leave it empty/);
  await vscode.keyboard.type("25k\n");
  await vscode.sees(vscode.toasts, /move to files to fit 25k/);
  await eventually(async () => assert.match((await latest(BILLING)).text, /moved to a file/));
  await editor.provider.repeat(BILLING, WORK);
});

step("the status says that a killed agent has ended", async (vscode) => {
  await vscode.titleButton("Pause Agent").click();
  await vscode.sees(vscode.status, /Request held/);
  await terminalTab(vscode, "billing module").click();
  await vscode.run("Terminal: Kill the Active Terminal Instance");
  await vscode.sees(vscode.status, /^(?!.*(busy|held|Paused)).*agent ended/);
  await vscode.titleButton("Resume Agent").waitFor({ state: "detached" });
});

step("the editor and a pause follow the agent through /clear", async (vscode) => {
  await editor.provider.repeat(AUTH, "The tests pass.");
  await vscode.tab("auth module").click();
  await vscode.titleButton("Resume Agent").click();
  await vscode.sees(vscode.terminal, /^(?!.*esc to interrupt).*The tests pass/s);
  await submit(vscode, "/clear");
  await vscode.sees(vscode.terminal, /^(?!.*The tests pass).*manual mode on/s);
  await vscode.titleButton("Pause Agent").click();
  await vscode.sees(vscode.status, /Paused/);
  await submit(vscode, "Paint the shed");
  await vscode.sees(vscode.activeTab, /Paint the shed/);
  await vscode.sees(vscode.status, /Request held/);
  assert.equal((await latest("Paint the shed")).count, 0);
  await vscode.sees(rowOf(vscode, "auth module"), /^(?!.*(running|paused)).+/s);
  await vscode.titleButton("Resume Agent").click();
  await eventually(async () => assert.equal((await latest("Paint the shed")).count, 1));
});
