/** No way of saving loses what was typed or what the agent appended. */

import assert from "node:assert/strict";
import { existsSync, rmSync, statSync, writeFileSync } from "node:fs";
import { sharedEditor } from "./support/editor.mjs";
import { SHORT_TALK } from "./support/fixtures.mjs";
import { assistant, Session, user } from "./support/session.mjs";
import { eventually } from "./support/waits.mjs";

const { editor, scenario } = sharedEditor();
const AUTO_SAVE = { "files.autoSave": "afterDelay", "files.autoSaveDelay": 30 };
const BAD_IMAGE = `\n[[CTX_IMAGE ${"0".repeat(64)}]]`;

async function openTalk(vscode) {
  const session = await Session.create(editor, SHORT_TALK);
  await vscode.open(session.path);
  return session;
}

async function appendAndWait(vscode, session, text) {
  const before = /Revision \d+/.exec(await vscode.textOf(vscode.status))[0];
  await session.append(user(text));
  await vscode.sees(vscode.status, new RegExp(`^(?!.*${before} ).*Revision`));
}

function assertHasOnce(text, ...phrases) {
  for (const phrase of phrases)
    assert.equal(text.split(phrase).length - 1, 1, `"${phrase}" in:\n${text}`);
}

scenario("a clean buffer follows the agent", async (vscode) => {
  const session = await openTalk(vscode);
  await session.append(user("Now paint it."));
  await vscode.shows(/Now paint it\./);
  await vscode.becomesClean();
});

const WAYS_TO_SAVE = {
  "Ctrl+S": (vscode) => vscode.keyboard.press("Control+s"),
  "Save All": (vscode) => vscode.run("File: Save All Files"),
  "saving on close": async (vscode) => {
    await vscode.run("View: Close Editor");
    await vscode.dialog.getByRole("button", { name: "Save", exact: true }).click();
  },
};
for (const [way, save] of Object.entries(WAYS_TO_SAVE)) {
  scenario(`${way} replaces the file and keeps a turn appended meanwhile`, async (vscode) => {
    const session = await openTalk(vscode);
    await vscode.typeAtEndOf(2, " Soon.");
    await appendAndWait(vscode, session, "Now paint it.");
    const before = statSync(session.path);
    await save(vscode);
    await eventually(() => assertHasOnce(session.text(), "Mend the gate. Soon.", "Now paint it."));
    assert.notEqual(statSync(session.path).ino, before.ino);
  });
}

scenario("after a merged save, the agent's turn can be deleted on purpose", async (vscode) => {
  const session = await openTalk(vscode);
  await vscode.typeAtEndOf(2, " Soon.");
  await appendAndWait(vscode, session, "Now paint it.");
  await vscode.save();
  await vscode.shows(/Now paint it\./);
  await vscode.goTo(session.lineOf("Now paint it."));
  await vscode.run("ctxls: Delete Turn");
  await vscode.save();
  assert.doesNotMatch((await session.next()).text, /Now paint it/);
});

scenario("undo, then save, keeps the agent's turns", async (vscode) => {
  const session = await openTalk(vscode);
  await session.append(user("Now paint it."));
  await vscode.shows(/Now paint it\./);
  await vscode.keyboard.press("Control+z");
  await vscode.stopsShowing(/Now paint it\./);
  await vscode.typeAtEndOf(2, " Soon.");
  await vscode.save();
  assertHasOnce(session.text(), "Mend the gate. Soon.", "Now paint it.");
  await vscode.shows(/Now paint it\./);
});

scenario(
  "undoing a merged save takes back the edit and keeps the agent's turns",
  async (vscode) => {
    const session = await openTalk(vscode);
    await vscode.typeAtEndOf(2, "!");
    await appendAndWait(vscode, session, "Now paint it.");
    await vscode.save();
    await vscode.shows(/Now paint it\./);
    await vscode.keyboard.press("Control+z");
    await vscode.keyboard.press("Control+z");
    await vscode.stopsShowing(/gate\.!/);
    await vscode.save();
    assertHasOnce(session.text(), "Mend the gate.\n", "Now paint it.");
  },
);

scenario("an edit that was saved, undone and saved can be made again", async (vscode) => {
  const session = await openTalk(vscode);
  await vscode.typeAtEndOf(2, "!");
  await vscode.save();
  await vscode.keyboard.press("Control+z");
  // The diff reads the saved text, which never reaches the buffer.
  await vscode.run("File: Compare Active File with Saved");
  await vscode.shows(/gate\.!/, vscode.diff.locator(".editor.original"));
  await vscode.run("View: Close Editor");
  await vscode.guarded();
  await vscode.save();
  assertHasOnce(session.text(), "Mend the gate.\n");
  await vscode.typeAtEndOf(2, "!");
  await vscode.save();
  assertHasOnce(session.text(), "Mend the gate.!\n");
});

scenario("reload, then save, keeps the agent's turns", async (vscode) => {
  const session = await openTalk(vscode);
  await vscode.typeAtEndOf(2, " Soon.");
  await appendAndWait(vscode, session, "Now paint it.");
  await vscode.reload();
  await vscode.shows(/gate\. Soon\./);
  await vscode.guarded();
  await appendAndWait(vscode, session, "Green, please.");
  await vscode.save();
  assertHasOnce(session.text(), "Mend the gate. Soon.", "Now paint it.", "Green, please.");
});

scenario("a server restart, then save, keeps the agent's turns", async (vscode) => {
  const session = await openTalk(vscode);
  await vscode.typeAtEndOf(2, " Soon.");
  await appendAndWait(vscode, session, "Now paint it.");
  const old = editor.serverProcess();
  await vscode.run("ctxls: Restart Server");
  await eventually(() => assert.notEqual(editor.serverProcess(), old));
  await vscode.save();
  assertHasOnce(session.text(), "Mend the gate. Soon.", "Now paint it.");
  await eventually(() => assert.throws(() => process.kill(old, 0), /ESRCH/));
});

scenario(
  "an invalid save is refused with its reason, and Save Anyway overrides it",
  async (vscode) => {
    const session = await openTalk(vscode);
    const before = session.text();
    await vscode.typeAtEndOf(2, "");
    await vscode.keyboard.insertText(BAD_IMAGE);
    await vscode.becomesDirty();
    await vscode.keyboard.press("Control+s");
    await vscode.sees(vscode.toasts, /line 3 has an error \(unknown-image\)/);
    await vscode.toasts.getByRole("button", { name: "Save Anyway…" }).click();
    await vscode.dialog.getByRole("button", { name: "Cancel" }).click();
    await vscode.becomesDirty();
    assert.equal(session.text(), before);

    await vscode.run("ctxls: Save Anyway…");
    await vscode.dialog.getByRole("button", { name: "Save Anyway" }).click();
    await vscode.becomesClean();
    assertHasOnce(session.text(), BAD_IMAGE);
    await assert.rejects(session.next());
    await vscode.sees(vscode.status, /rejected/);
  },
);

for (const [button, kept] of Object.entries({
  "Keep Mine": "loose. Very.",
  "Keep Theirs": "rusty.",
})) {
  scenario(
    `a conflict writes nothing and opens a diff, which ${button} settles`,
    async (vscode) => {
      const session = await openTalk(vscode);
      await vscode.typeAtEndOf(2, " Soon.");
      await vscode.typeAtEndOf(5, " Very.");
      const theirs = session.text().replace("loose", "rusty");
      writeFileSync(session.path, theirs);
      await vscode.keyboard.press("Control+s");
      await vscode.shows(/rusty/, vscode.diff.locator(".editor.original"));
      assert.equal(session.text(), theirs);
      await vscode.activeGroup
        .locator(".editor-actions")
        .getByRole("button", { name: button })
        .click();
      await vscode.diff.waitFor({ state: "detached" });
      assertHasOnce(session.text(), "Mend the gate. Soon.", `The hinge is ${kept}\n`);
      await vscode.shows(new RegExp(`The hinge is ${kept}\n`));
    },
  );
}

scenario("a file that its host removed is not made again, and the text is kept", async (vscode) => {
  const session = await openTalk(vscode);
  await vscode.typeAtEndOf(2, " Soon.");
  rmSync(session.path);
  await vscode.sees(vscode.status, /file missing/);
  await vscode.keyboard.press("Control+s");
  await vscode.sees(vscode.toasts, /^Not saved.*never made again/m);
  assert.doesNotMatch(await vscode.textOf(vscode.toasts), /Save Anyway/);
  await vscode.becomesDirty();
  assert.equal(existsSync(session.path), false);
});

scenario("a save changes no white space or line end, whatever the settings", async (vscode) => {
  const fixers = ["trimTrailingWhitespace", "insertFinalNewline", "trimFinalNewlines"];
  await editor.configure(Object.fromEntries(fixers.map((name) => [`files.${name}`, true])));
  const session = await Session.create(editor, [
    user("Mend the gate."),
    assistant("a  \r\nb\t\rc\u2028d \ne"),
  ]);
  const before = session.text();
  await vscode.open(session.path);
  await vscode.typeAtEndOf(2, " Soon.");
  await vscode.save();
  assert.equal(session.text(), before.replace("gate.", "gate. Soon."));
});

scenario("auto-save resumes once the error that stopped it is gone", async (vscode) => {
  await editor.configure(AUTO_SAVE);
  const session = await openTalk(vscode);
  await vscode.typeAtEndOf(2, "");
  await vscode.keyboard.insertText(BAD_IMAGE);
  await vscode.goTo(9);
  await vscode.sees(vscode.toasts, /unknown-image/);
  await vscode.goTo(3);
  await vscode.keyboard.press("Control+Shift+k");
  await vscode.typeAtEndOf(2, " Soon.");
  await vscode.goTo(8);
  await eventually(() => assertHasOnce(session.text(), "Mend the gate. Soon.\n\n"));
});

scenario(
  "typing with auto-save while turns are appended loses nothing",
  async (vscode, context) => {
    await editor.configure(AUTO_SAVE);
    const session = await openTalk(vscode);
    await vscode.typeAtEndOf(2, "");
    const turns = Array.from({ length: 25 }, (_, number) => `Turn number ${number}.`);
    let isAppending = true;
    const appending = (async () => {
      for (const turn of turns) await session.append(user(turn));
    })().finally(() => (isAppending = false));

    // The gaps between keys vary around the auto-save delay, so keys land in every phase of a save.
    let typed = "";
    for (let word = 0; isAppending; word += 1) {
      typed += ` ${word}`;
      await vscode.keyboard.type(` ${word}`, { delay: 15 * (word % 12) });
      // The turn being typed is written only at Save, or when the cursor leaves it.
      if (word % 2) await vscode.keyboard.press("Control+s");
    }
    await appending;
    await vscode.keyboard.press("Control+End");

    await eventually(() =>
      assertHasOnce(session.text().replace(/\n+/g, "\n"), `Mend the gate.${typed}\n`),
    );
    assertHasOnce((await session.next()).text, `Mend the gate.${typed}\n`, ...turns);
    context.diagnostic(`${typed.length} keys, ${turns.length} appends`);
  },
);
