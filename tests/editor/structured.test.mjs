/** CONTEXT.json, under the engine and in Clearhead's folder. */

import assert from "node:assert/strict";
import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { sharedEditor } from "./support/editor.mjs";
import { SHORT_TALK } from "./support/fixtures.mjs";
import { CHECKOUT } from "./support/places.mjs";
import { Session, user } from "./support/session.mjs";
import { eventually } from "./support/waits.mjs";

const { editor, scenario } = sharedEditor();

const languageOf = (vscode) => vscode.page.locator('[id="status.editor.mode"]');
const generationOf = (session) => JSON.parse(session.text()).generation;

async function openTalk(vscode) {
  const session = await Session.create(editor, SHORT_TALK, "--document", "structured");
  await session.next();
  await vscode.open(session.path);
  return session;
}

async function openSlot(vscode, session, landmark) {
  await vscode.goTo(session.lineOf(landmark), 26);
  await vscode.run("ctxls: Edit as Plain Text");
  await vscode.activeGroup.locator('.monaco-editor.focused[data-uri^="ctxls-slot:"]').waitFor();
}

function publishIn(folder) {
  const path = join(folder, "CONTEXT.json");
  mkdirSync(dirname(path), { mode: 0o700 });
  copyFileSync(join(CHECKOUT, "tests/cases/published-coding-session.json"), path);
  return path;
}

scenario(
  "a slot is edited as plain text across two generations, and both edits survive",
  async (vscode) => {
    const session = await openTalk(vscode);
    const first = generationOf(session);
    await openSlot(vscode, session, "Tighten it.");
    await vscode.shows(/^Tighten it\.$/);
    await vscode.typeAtEndOf(1, '\nUse the "big" key\\.');
    await vscode.save();
    await vscode.sees(vscode.status, /pending/);

    // With the first unit gone too, the slot's unit has another ID in the next generation.
    const proposal = join(editor.root, "proposal.json");
    writeFileSync(
      proposal,
      JSON.stringify({ generation: first, operations: [{ op: "delete", unit: "u0" }] }),
    );
    await session.ctxls(["apply", session.path, proposal]);
    await session.append(user("Now paint it."));
    await session.next();
    assert.notEqual(generationOf(session), first);
    await vscode.sees(vscode.status, /accepted/);

    await vscode.typeAtEndOf(2, " Gently.");
    await vscode.save();
    const expected =
      'The hinge is loose.\nTighten it.\nUse the "big" key\\. Gently.\nIt holds now.\nNow paint it.';
    assert.equal((await session.next()).text, expected);
  },
);

scenario(
  "a slot that the agent changed too is a conflict, which Keep Theirs settles",
  async (vscode) => {
    const session = await openTalk(vscode);
    await openSlot(vscode, session, "Tighten it.");
    await vscode.typeAtEndOf(1, " Gently.");
    writeFileSync(session.path, session.text().replace("Tighten it.", "Replace it."));
    await session.next();
    await vscode.keyboard.press("Control+s");
    await vscode.sees(vscode.toasts, /conflict/);
    await vscode.toasts.getByRole("button", { name: "Keep Theirs" }).click();
    await vscode.page.locator(".tab.dirty").first().waitFor({ state: "detached" });
    assert.match((await session.next()).text, /\nReplace it\.\n/);
  },
);

scenario(
  "a buffer from an earlier generation is carried over, not saved as it is",
  async (vscode) => {
    const session = await openTalk(vscode);
    await vscode.goTo(session.lineOf("Mend the gate."), 24);
    await vscode.keyboard.type("Please. ");
    writeFileSync(session.path, session.text().replace("It holds now.", "It held."));
    await session.next();
    await vscode.save();
    assert.match((await session.next()).text, /^Please\. Mend the gate\..*It held\.$/s);
  },
);

scenario("a changed role is refused, and a quick fix restores it", async (vscode) => {
  const session = await openTalk(vscode);
  const before = session.text();
  await vscode.goTo(session.lineOf('"role": "user"'), 20);
  await vscode.keyboard.type("ab");
  await vscode.errors.first().waitFor();
  await vscode.keyboard.press("Control+s");
  await vscode.sees(vscode.toasts, /Not saved/);
  assert.equal(session.text(), before);
  await vscode.codeAction(/^Restore/);
  await vscode.shows(/"role": "user"/);
  await vscode.errors.first().waitFor({ state: "detached" });
});

scenario(
  "Clearhead's file is guarded, and any other CONTEXT.json is left alone",
  async (vscode) => {
    await vscode.openPlain(publishIn(join(editor.workspace, "notes")));
    await vscode.sees(languageOf(vscode), /^JSON$/);
    await vscode.run("View: Close Editor");

    const path = publishIn(join(editor.environment.TMPDIR, "clearhead-a1B2c3"));
    await vscode.open(path);
    await vscode.sees(languageOf(vscode), /Agent Context \(JSON\)/);
    await vscode.goTo(9);
    await vscode.run("ctxls: Add Note");
    await vscode.save();
    await eventually(() => assert.equal(JSON.parse(readFileSync(path)).units[1].kind, "note"));
  },
);

scenario(
  "a syntax error in a conflicting draft is gone to, and nothing is lost",
  async (vscode) => {
    const session = await openTalk(vscode);
    const line = session.lineOf("Tighten it.");
    await vscode.typeAtEndOf(line, " oops");
    writeFileSync(session.path, session.text().replace("Tighten it.", "Replace it."));
    await session.next();
    await vscode.goTo(1);
    await vscode.keyboard.press("Control+s");
    await vscode.sees(vscode.toasts, new RegExp(`^Not saved: line ${line} has an error`, "m"));
    await vscode.sees(vscode.cursor, new RegExp(`Ln ${line},`));
    assert.doesNotMatch(await vscode.textOf(vscode.toasts), /Keep Theirs/);
  },
);

scenario("a slot of a modified file is opened after a save, and only once", async (vscode) => {
  const session = await openTalk(vscode);
  await vscode.goTo(session.lineOf("Tighten it."), 24);
  await vscode.keyboard.type("Please. ");
  writeFileSync(session.path, session.text().replace("It holds now.", "It held."));
  await session.next();
  await vscode.sees(vscode.status, /Revision 2/);
  await vscode.run("ctxls: Edit as Plain Text");
  assert.equal(await vscode.errors.count(), 0);
  await vscode.dialog.getByRole("button", { name: "Save", exact: true }).click();
  await vscode.shows(/^Please\. Tighten it\.$/);
  await vscode.typeAtEndOf(1, " Gently.");
  await vscode.save();
  assert.match((await session.next()).text, /\nPlease\. Tighten it\. Gently\.\nIt held\.$/);

  await vscode.page.locator('.tab[data-resource-name="CONTEXT.json"]').first().click();
  await vscode.shows(/Gently/);
  await openSlot(vscode, session, "Gently.");
  await eventually(async () => assert.equal(await vscode.page.locator(".tab").count(), 2));
});

scenario("a slot with NUL opens, and keeps it", async (vscode) => {
  const session = await Session.create(editor, [user("One\0two")], "--document", "structured");
  await session.next();
  await vscode.open(session.path);
  await openSlot(vscode, session, "One");
  await vscode.typeAtEndOf(1, " three");
  await vscode.save();
  assert.equal((await session.next()).text, "One\0two three");
});

scenario("after the note completion, typing goes into the note", async (vscode) => {
  const session = await openTalk(vscode);
  await vscode.typeAtEndOf(session.lineOf('"units"'), "\nno");
  await vscode.keyboard.press("Control+Space");
  await vscode.sees(vscode.page.locator(".suggest-widget .monaco-list-row.focused"), /note/);
  await vscode.keyboard.press("Enter");
  await vscode.shows(/new:note/);
  await vscode.keyboard.insertText("Mind the paint.");
  await vscode.save();
  assert.match((await session.next()).text, /Mind the paint\.\nMend the gate/);
});
