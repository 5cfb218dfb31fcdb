/** An agent's own history: reading it by task, slips of the hand, and messages that go stale. */

import assert from "node:assert/strict";
import { join } from "node:path";
import { sharedEditor } from "./support/editor.mjs";
import { Session, user } from "./support/session.mjs";
import { eventually } from "./support/waits.mjs";

const { editor, scenario } = sharedEditor();
const KEY = `ghp_${"aB3dE6gH9".repeat(4)}`;

const says = (content) => ({ role: "assistant", content });
const call = (id, name, input) => says([{ type: "tool_use", id, name, input }]);
const result = (id, content) => user([{ type: "tool_result", tool_use_id: id, content }]);
const make = (n) => [
  call(`t${n}`, "bash", { command: `make step${n}` }),
  result(`t${n}`, `output ${n}`),
];
const BUILD = [user("Build it."), ...make(1), ...make(2)];

async function open(vscode, history) {
  const session = await Session.create(editor, [], "--dialect", "anthropic");
  await session.sync(history);
  await vscode.open(session.path);
  return session;
}

const sent = async (session, history) => JSON.stringify(await session.sync(history));

scenario("a task leads to its changes, and an argument is edited as text", async (vscode) => {
  const history = [
    ...BUILD,
    says("Built."),
    user("Name the harbour."),
    call("w", "Write", { file_path: "port.py", content: 'NAME = "Leith"\nDEPTH = 9\n' }),
    result("w", "Written."),
    says("Named."),
    user("Thanks."),
  ];
  const session = await open(vscode, history);
  await vscode.sees(vscode.activeTab, /^Build it \(\w+\)/);
  await vscode.ask("@");
  await vscode.sees(vscode.picker, /1\. Build it.*bash: make step2.*2\. Name the harbour/s);
  await vscode.keyboard.press("Escape");

  await vscode.goTo(session.lineOf("Leith"), 45);
  await vscode.hoverUntil(/DEPTH = 9/);
  await vscode.run("ctxls: Edit as Plain Text");
  await vscode.shows(/^NAME = "Leith"\nDEPTH = 9\n$/);
  await vscode.typeAtEndOf(2, "0");
  await vscode.save();
  assert.match((await session.sync(history)).at(-4).content[0].input.content, /\nDEPTH = 90\n$/);
  await vscode.run("View: Close Editor");

  await vscode.status.click();
  await vscode.map.locator(".task", { hasText: "Name the harbour" }).locator(".changes").click();
  await vscode.shows(/turn 8.*port\.py.*DEPTH = 90/s, vscode.group(0));
  await vscode.group(0).locator(".codelens-decoration a", { hasText: "turn 8" }).click();
  await vscode.sees(vscode.cursor, new RegExp(`Ln ${session.lineOf("CTX_TURN 8")},`));
  await vscode.run("ctxls: Delete Task");
  await vscode.save();
  assert.doesNotMatch(await sent(session, history), /harbour|Leith/);
});

scenario("Keep Mine after a compaction sends a result as an observation", async (vscode) => {
  const session = await open(vscode, BUILD);
  await vscode.typeAtEndOf(session.lineOf("output 1"), " matters");
  await session.sync([user("Summary.")]);
  await vscode.keyboard.press("Control+s");
  await vscode.toasts.getByRole("button", { name: "Keep Mine" }).click();
  await vscode.diff.waitFor({ state: "detached" });
  await vscode.becomesClean();
  assert.match(await sent(session, [user("Summary.")]), /^(?!.*tool_result).*output 1 matters/);
});

scenario("a result stays with its call when an exchange is pasted below it", async (vscode) => {
  const [running, late] = make(3);
  const session = await open(vscode, [...BUILD, running]);
  const exchange = /\[\[CTX_TURN 2 .*(?=\[\[CTX_TURN 4 )/s.exec(session.text())[0];
  await vscode.goTo(session.lineOf("output 1"));
  await vscode.run("ctxls: Delete Tool Exchange");
  await vscode.becomesDirty();
  await vscode.keyboard.press("Control+End");
  await vscode.keyboard.insertText(`\n${exchange}`);
  await vscode.save();
  const text = await sent(session, [...BUILD, running, late]);
  assert.match(text, /^(?!.*removed).*step3.*"tool_use_id":"t3".*output 3.*step1.*output 1/);
});

scenario("the first quick fix puts a glued or a deleted header back", async (vscode) => {
  const session = await open(vscode, BUILD);
  const before = session.text();
  await vscode.goTo(session.lineOf("CTX_TURN 3"));
  await vscode.keyboard.press("Control+Shift+k");
  await vscode.errors.first().waitFor();
  await vscode.run("ctxls: Fix All Problems");
  await vscode.sees(vscode.toasts, /Fixed 1 problem/);
  await vscode.save();
  assert.equal(session.text(), before);

  await vscode.typeAtEndOf(session.lineOf("output 2"), "");
  await vscode.keyboard.insertText("[[CTX_TURN 9 role=user]]\nA note.");
  await vscode.keyboard.press("ArrowUp");
  await vscode.keyboard.press("End");
  await vscode.codeAction("Put the header on its own line");
  await vscode.shows(/output 2\n+\[\[CTX_TURN 9 role=user\]\]\nA note\./);
});

scenario("Enter after a typed header starts a line", async (vscode) => {
  await open(vscode, BUILD);
  await vscode.keyboard.press("Control+End");
  await vscode.keyboard.type("\n[[CTX_TURN 20 role=");
  await vscode.page.locator(".suggest-widget.visible .monaco-list-row").first().waitFor();
  await vscode.keyboard.type("user]]\nSlowly.");
  await vscode.shows(/^\[\[CTX_TURN 20 role=user\]\]\nSlowly\.$/m);
});

scenario("Move Turn Up, twice at once, moves one turn twice", async (vscode) => {
  const turns = [1, 2, 3, 4, 5, 6].map((n) => (n % 2 ? user : says)(`Remark ${n}.`));
  const session = await open(vscode, turns);
  for (const [delay, order] of [
    [0, "125346"],
    [40, "512346"],
  ]) {
    await vscode.goTo(session.lineOf("Remark 5."));
    await vscode.page.keyboard.press("F6", { delay });
    await vscode.page.keyboard.press("F6");
    await vscode.shows(new RegExp([...order].map((n) => `Remark ${n}`).join(".*"), "s"));
    await vscode.save();
    assert.equal(
      session
        .text()
        .match(/(?<=Remark )\d/g)
        .join(""),
      order,
    );
  }
});

scenario("a cursor on the last, blank line stays with its turn", async (vscode) => {
  const history = [user("Build it."), says("Built."), user("Ship it.")];
  const session = await open(vscode, history);
  await vscode.keyboard.press("Control+End");
  await session.sync([...history, says("Shipped."), user("Thanks.")]);
  await vscode.shows(/Thanks\./);
  await vscode.run("ctxls: Delete Turn");
  await vscode.shows(/^(?!.*Ship it).*Shipped\..*Thanks\./s);
});

const SECRET = "The staging database is at db7.internal, and its password is correct-horse.";
for (const [fix, isSent] of Object.entries({
  "Apply the edit here": false,
  "Let the original go out": true,
})) {
  scenario(`an unplaced edit is settled by ${fix}`, async (vscode) => {
    const first = user(`Mend the importer, which drops rows.\n${SECRET}`);
    const session = await open(vscode, [first, says("Mended."), user("Go.")]);
    await vscode.goTo(session.lineOf(SECRET));
    await vscode.keyboard.press("Control+Shift+k");
    await vscode.save();
    const compacted = [user(`In short:\n${SECRET}`), user("Go.")];
    await assert.rejects(session.sync(compacted), /unplaced-edit/);
    await vscode.errors.first().waitFor();
    await vscode.run("Go to Next Problem (Error, Warning, Info)");
    await vscode.codeAction(fix);
    await vscode.save();
    assert.equal((await sent(session, compacted)).includes(SECRET), isSent);
  });
}

scenario("a purged key leaves revisions' tabs, and Undo does not bring it back", async (vscode) => {
  const session = await open(vscode, [user(`Use ${KEY} to log in.`), says("Done."), user("Go.")]);
  await vscode.run("ctxls: Show Accepted Revision");
  await vscode.shows(/ghp_/, vscode.group(1));
  await vscode.run("ctxls: Show Revision…");
  await vscode.choose("Revision 1");
  await vscode.sees(vscode.activeTab, /Revision 1/);
  await vscode.shows(/ghp_/);
  await vscode.tab("Use").click();
  await vscode.typeAtEndOf(session.lineOf("Done."), " Gladly.");
  await vscode.select(KEY);
  await vscode.run("ctxls: Redact Selection Everywhere…");
  await vscode.dialog.getByRole("button", { name: "Redact and Purge" }).click();
  await vscode.sees(vscode.toasts, /It is erased/);
  const isClean = /^(?!.*ghp_).*to log in/s;
  await vscode.shows(isClean);
  await vscode.shows(isClean, vscode.group(1));
  await vscode.run("View: Focus Active Editor Group");
  await vscode.keyboard.press("Control+z");
  await vscode.keyboard.press("Control+End");
  await vscode.keyboard.type("Undone.");
  await vscode.shows(/^(?!.*ghp_).*to log in.*Undone/s);
  await vscode.tab("Revision 1").click();
  await vscode.shows(/^(?!.*(ghp_|Undone)).*to log in/s);
});

scenario("a refusal's message goes with its cause, and its buttons do nothing", async (vscode) => {
  const session = await open(vscode, BUILD);
  await vscode.typeAtEndOf(2, " Soon.");
  await vscode.keyboard.insertText(`\n[[CTX_IMAGE ${"0".repeat(64)}]]`);
  await vscode.keyboard.press("Control+s");
  await vscode.sees(vscode.toasts, /^Not saved.*Conversation: Build it/m);
  await vscode.keyboard.press("Control+Shift+k");
  await vscode.save();
  await eventually(async () =>
    assert.equal(await vscode.toasts.locator("visible=true").count(), 0),
  );

  await vscode.typeAtEndOf(2, " Half typ");
  await vscode.run("Notifications: Show Notifications");
  await vscode.page.getByRole("button", { name: "Save Anyway…" }).first().click();
  await vscode.sees(vscode.page.locator(".statusbar"), /out of date/);
  assert.doesNotMatch(session.text(), /Half typ/);
});

scenario(
  "a full saved conversation is fitted from its message, and written back",
  async (vscode) => {
    const session = await Session.demo(editor);
    const transcript = join(session.directory, "saved-conversation.jsonl");
    await vscode.open((await session.ctxls(["open", transcript])).trim());
    await vscode.sees(vscode.toasts, /^Take the top.* is stuck.*too long/m);
    await vscode.toasts.getByRole("button", { name: "Fit to Budget…" }).click();
    await vscode.fitTo();
    await vscode.acceptMoves();
    await vscode.save();
    await vscode.sees(vscode.status, /Write Back/);
    await vscode.status.click();
    await vscode.dialog.getByRole("button", { name: "Write Back" }).click();
    await vscode.sees(vscode.status, /^(?!.*Stuck).*accepted · \d\d%/);
  },
);
