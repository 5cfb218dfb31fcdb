/** Whatever a context holds, it is shown as text. */

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { sharedEditor } from "./support/editor.mjs";
import { numberedLines, picture } from "./support/fixtures.mjs";
import { assistant, Session, toolExchange, user } from "./support/session.mjs";

const { editor, scenario } = sharedEditor();

/** Each is short enough to survive the excerpts that labels and messages make. */
const BAITS = [
  "bait $(bug) \x1b[31m",
  "bait [go](command:x)",
  "bait <img src=x>",
  `bait ![i](data:image/png;base64,${picture(2).block.data})`,
];
const LIVE = 'img, .codicon-bug, a[href="command:x"], a[data-href="command:x"]';

async function assertInert(vscode, locator, shown = /bait/) {
  await vscode.sees(locator, shown);
  assert.equal(await locator.locator(LIVE).count(), 0);
  assert.ok(!(await vscode.textOf(locator)).includes("\x1b"));
}

const exchanges = BAITS.flatMap((bait, at) => [
  user(bait),
  ...toolExchange(`call-${at}`, `${bait}\n${numberedLines(`${at}`, 40)}`, bait),
]);

scenario(
  "in the Contexts view, the outline, the map, the plan and the deleted turns",
  async (vscode) => {
    const session = await Session.create(editor, [...exchanges, assistant("Done.")]);
    await vscode.open(session.path);
    await assertInert(vscode, vscode.activeTab, /bait \$\(bug\)/);
    await vscode.run("Agent Contexts: Focus on Contexts View");
    await assertInert(vscode, vscode.treeRows("Contexts"), /bait \$\(bug\)/);

    await vscode.run("Explorer: Focus on Outline View");
    await assertInert(vscode, vscode.treeRows("Outline"), /bait \$\(bug\)/);

    await vscode.run("ctxls: Fit to Budget…");
    await vscode.fitTo("10");
    await assertInert(vscode, vscode.picker, /bait \$\(bug\)/);
    await vscode.keyboard.press("Escape");
    await vscode.guarded();

    await vscode.goTo(2);
    await vscode.run("ctxls: Delete Turn");
    await vscode.becomesDirty();
    await vscode.run("ctxls: Bring Back a Deleted Turn…");
    await assertInert(vscode, vscode.picker, /bait \$\(bug\)/);
    await vscode.keyboard.press("Escape");

    await vscode.run("ctxls: Show Map");
    await assertInert(vscode, vscode.map.locator("main"), /bait <img src=x>/);
  },
);

scenario("in hovers, which quote a tool's name", async (vscode) => {
  const session = await Session.create(editor, exchanges, "--document", "structured");
  await session.next();
  await vscode.open(session.path);
  for (const unit of ["u1", "u3", "u5", "u7"]) {
    await vscode.goTo(session.lineOf(`"${unit}"`), 15);
    await vscode.hoverUntil(new RegExp(`${unit}.*bait`));
    await assertInert(vscode, vscode.hover);
  }
});

scenario("in a refusal and a diagnostic, which quote a key", async (vscode) => {
  const session = await Session.create(editor, [user("Hello.")], "--document", "structured");
  await session.next();
  const key = JSON.stringify("bait [go](command:x) $(bug)");
  writeFileSync(session.path, session.text().replace('"format"', `${key}: 1,\n"format"`));
  await vscode.open(session.path);
  await vscode.goTo(2, 6);
  await vscode.hoverUntil(/bait/);
  await assertInert(vscode, vscode.hover);
  await vscode.goTo(session.lineOf("Hello."), 24);
  await vscode.keyboard.type("Oh. ");
  await vscode.keyboard.press("Control+s");
  await assertInert(vscode, vscode.toasts);
  await vscode.run("Problems: Focus on Problems View");
  await assertInert(vscode, vscode.page.locator(".markers-panel"));
});
