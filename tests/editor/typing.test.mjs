/** Typing, undoing and settling conflicts while the agent writes. */

import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sharedEditor } from "./support/editor.mjs";
import { SHORT_TALK } from "./support/fixtures.mjs";
import { assistant, Session, textsOf } from "./support/session.mjs";
import { eventually } from "./support/waits.mjs";

const { editor, scenario } = sharedEditor();
const AUTO_SAVE = { "files.autoSave": "afterDelay", "files.autoSaveDelay": 100 };
const BAD_IMAGE = `[[CTX_IMAGE ${"0".repeat(64)}]]`;

async function openTalk(vscode, settings) {
  if (settings) await editor.configure(settings);
  const session = await Session.create(editor, SHORT_TALK);
  await vscode.open(session.path);
  return session;
}

const holds = (session, pattern) => eventually(() => assert.match(session.text(), pattern));
const rewrite = (session, old, replacement) =>
  writeFileSync(session.path, session.text().replace(old, replacement));

for (const [mode, settings] of Object.entries({ off: {}, on: AUTO_SAVE })) {
  scenario(`the cursor at the very end stays with the note, auto-save ${mode}`, async (vscode) => {
    const session = await openTalk(vscode, settings);
    await vscode.keyboard.press("Control+End");
    await vscode.keyboard.insertText("\n[[CTX_TURN 100 role=user]]\nUse the");
    await vscode.save();
    await holds(session, /Use the/);
    await session.append(assistant("Painting."));
    await vscode.shows(/Painting\./);
    await vscode.sees(vscode.cursor, /Ln 14, Col 8/);
    await vscode.keyboard.type(" green tin.");
    await (mode === "off" ? vscode.save() : vscode.leaveTurn());
    await holds(session, /green tin\./);
    const { messages } = await session.next();
    assert.deepEqual(messages.slice(-2).flatMap(textsOf), ["Use the green tin.", "Painting."]);
  });
}

scenario("auto-save waits for a half-typed marker and for an empty note", async (vscode) => {
  const session = await openTalk(vscode, AUTO_SAVE);
  const before = session.text();
  await vscode.keyboard.press("Control+End");
  await vscode.keyboard.insertText("[[CTX_TURN 100 role=us");
  await vscode.sees(vscode.status, /Auto-save waits/);
  assert.equal(session.text(), before);
  await vscode.keyboard.insertText("er]]\nGo on.");
  await vscode.leaveTurn();
  await holds(session, /role=user\]\]\nGo on\./);

  await vscode.goTo(2);
  await vscode.run("ctxls: Add Note");
  await vscode.sees(vscode.cursor, /Ln 5, Col 7/);
  await vscode.sees(vscode.status, /Auto-save waits/);
  assert.doesNotMatch(session.text(), /Note:/);
  await vscode.keyboard.type("oil it.");
  await vscode.leaveTurn();
  await holds(session, /gate\.\n\n.*\nNote: oil it\.\n/);

  await vscode.typeAtEndOf(5, "");
  await vscode.keyboard.insertText("\n[[CTX_IM");
  await vscode.sees(vscode.status, /Auto-save waits/);
  await vscode.keyboard.press("Control+s");
  await holds(session, /\[\[CTX_IM\n/);
});

scenario("with auto-save on, Undo gets past an append and keeps its turn", async (vscode) => {
  const session = await openTalk(vscode, AUTO_SAVE);
  await vscode.typeAtEndOf(2, "!");
  await vscode.goTo(8);
  await holds(session, /gate\.!/);
  await session.append(assistant("Painting."));
  await vscode.shows(/Painting\./);
  await vscode.typeAtEndOf(5, "?");
  await vscode.leaveTurn();
  await holds(session, /loose\.\?/);
  await vscode.keyboard.press("Control+z");
  await vscode.keyboard.press("Control+z");
  await vscode.stopsShowing(/Painting\./);
  await vscode.leaveTurn();
  await holds(session, /loose\.\n/);
  await vscode.becomesClean();
  await vscode.keyboard.press("Control+z");
  await vscode.goTo(8);
  await holds(session, /gate\.\n.*loose\.\n.*Painting\./s);
  await vscode.shows(/Painting\./);
});

async function openConflict(vscode) {
  const session = await openTalk(vscode);
  await vscode.typeAtEndOf(2, " Soon.");
  await vscode.typeAtEndOf(5, " Very.");
  rewrite(session, "loose", "rusty");
  await session.append(assistant("Painting."));
  await vscode.keyboard.press("Control+s");
  await vscode.sees(vscode.status, /Conflict/);
  return session;
}

scenario("a conflict shows only what clashes, and survives a reload", async (vscode) => {
  const session = await openConflict(vscode);
  const theirs = vscode.diff.locator(".editor.original");
  await vscode.shows(/^(?!.*Painting).*gate\. Soon\..*rusty/s, theirs);
  await vscode.reload();
  await vscode.sees(vscode.status, /Conflict/);
  await vscode.status.click();
  await vscode.shows(/rusty/, theirs);

  rewrite(session, "Mend the gate.", "Burn the gate.");
  await vscode.titleButton("Keep Mine").click();
  await vscode.sees(vscode.toasts, /since you were asked/);
  assert.match(session.text(), /Burn.*rusty/s);
  await vscode.toasts.getByRole("button", { name: "Keep Mine" }).click();
  await holds(session, /Mend the gate\. Soon\..*loose\. Very\..*Painting/s);
});

scenario("Keep Theirs says what it did, and undoing it asks again", async (vscode) => {
  const session = await openConflict(vscode);
  await vscode.toasts.getByRole("button", { name: "Keep Theirs" }).click();
  await vscode.sees(vscode.page.locator(".statusbar"), /Kept theirs/);
  await vscode.diff.waitFor({ state: "detached" });
  await vscode.shows(/rusty/);
  await vscode.goTo(1);
  await vscode.keyboard.press("Control+z");
  await vscode.shows(/loose\. Very\./);
  await vscode.keyboard.press("Control+s");
  await vscode.sees(vscode.status, /Conflict/);
  assert.match(session.text(), /Soon\..*rusty.*Painting/s);
});

scenario("a refusal opens with its reason, goes to its line and saves a copy", async (vscode) => {
  const session = await openTalk(vscode);
  await vscode.typeAtEndOf(11, "");
  await vscode.keyboard.insertText(`\n${BAD_IMAGE}`);
  rewrite(session, "Mend the gate.", "Mend\nthe\ngate.");
  await vscode.goTo(1);
  await vscode.keyboard.press("Control+s");
  await vscode.sees(vscode.toasts, /^Not saved: line 12 has an error/m);
  await vscode.sees(vscode.cursor, /Ln 12,/);

  const saveTo = async (name) => {
    const path = join(editor.workspace, name);
    const input = vscode.picker.locator("input[type=text]");
    // The dialog suggests a name once it has listed the folder, over whatever was typed by then.
    await eventually(async () => assert.match(await input.inputValue(), /context.*\.txt$/));
    await vscode.picker.locator(".monaco-list-row").first().waitFor();
    await eventually(async () => {
      if (await vscode.picker.isVisible()) {
        await input.fill(path);
        await vscode.keyboard.press("Enter");
      }
      assert.ok(existsSync(path) && readFileSync(path, "utf8").includes(BAD_IMAGE));
    });
  };
  await vscode.toasts.getByRole("button", { name: "Save a Copy…" }).click();
  await saveTo("copy.txt");
  await vscode.run("File: Save As...");
  await saveTo("saved-as.txt");
  assert.ok(!session.text().includes(BAD_IMAGE));
});

scenario("a refusal says when the error is the agent's", async (vscode) => {
  const session = await openTalk(vscode);
  await vscode.typeAtEndOf(2, " Soon.");
  writeFileSync(session.path, session.text() + BAD_IMAGE);
  await vscode.keyboard.press("Control+s");
  await vscode.sees(vscode.toasts, /^Not saved: the agent, or another program/m);
});

scenario("the cursor follows a turn that moves, or that is brought back", async (vscode) => {
  const session = await openTalk(vscode);
  await vscode.goTo(11);
  await vscode.run("ctxls: Move Turn Up");
  await vscode.sees(vscode.cursor, /Ln 8,/);
  await vscode.codeAction("Move turn 4 up");
  await vscode.sees(vscode.cursor, /Ln 5,/);
  await vscode.save();
  assert.match(session.text(), /gate.*holds.*loose.*Tighten/s);
  await vscode.goTo(11);
  await vscode.run("ctxls: Replace Selection with a Note");
  await vscode.sees(vscode.cursor, /Ln 11, Col 7/);
  await vscode.keyboard.type("tight.");
  await vscode.shows(/loose\.\n\n.*role=user\]\]\nNote: tight\./);
  await vscode.goTo(1);
  await vscode.run("ctxls: Bring Back a Deleted Turn…");
  await vscode.choose("Tighten it.");
  await vscode.sees(vscode.cursor, /Ln (?!1,)/);
  const line = Number(/\d+/.exec(await vscode.textOf(vscode.cursor)));
  assert.equal((await vscode.lines()).split("\n")[line], "Tighten it.");
});
