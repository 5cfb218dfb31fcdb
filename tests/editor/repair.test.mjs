/** From a mistake in context.txt to an accepted revision. */

import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { sharedEditor } from "./support/editor.mjs";
import { longLog, picture, SHORT_TALK } from "./support/fixtures.mjs";
import { parseLines, Session, textsOf, user } from "./support/session.mjs";
import { eventually } from "./support/waits.mjs";

const { editor, scenario } = sharedEditor();

const messagesIn = (log) =>
  parseLines(readFileSync(log, "utf8")).flatMap((row) => row.message ?? []);

scenario("an invented image ID is underlined, completed, saved and accepted", async (vscode) => {
  const { block, id } = picture(16);
  const session = await Session.create(editor, [user([block]), ...SHORT_TALK.slice(1)]);
  await vscode.open(session.path);
  await vscode.sees(vscode.status, /Revision 1 · accepted/);
  await vscode.run("ctxls: Show Accepted Revision");
  await vscode.sees(vscode.group(1).locator(".codelens-decoration"), /Accepted revision 1/);

  await vscode.typeAtEndOf(session.lineOf("Tighten it."), "\n");
  await vscode.keyboard.insertText(`[[CTX_IMAGE ${"f".repeat(64)}]]`);
  await vscode.errors.first().waitFor();
  await vscode.goTo(session.lineOf("Tighten it.") + 1, 20);
  await vscode.keyboard.press("Control+Space");
  await vscode.sees(
    vscode.page.locator(".suggest-widget .monaco-list-row.focused"),
    new RegExp(id.slice(0, 8)),
  );
  await vscode.keyboard.press("Enter");
  await vscode.errors.first().waitFor({ state: "detached" });

  await vscode.run("ctxls: Validate and Save");
  await vscode.becomesClean();
  await vscode.sees(vscode.status, /Revision 1 · pending/);
  assert.ok(session.text().includes(`Tighten it.\n[[CTX_IMAGE ${id}]]\n`));

  const request = await session.next();
  assert.deepEqual(request.messages[2].content.at(-1), block);
  await vscode.sees(vscode.status, /Revision 2 · accepted/);
  await vscode.sees(vscode.group(1).locator(".codelens-decoration"), /Accepted revision 2/);
  await vscode.shows(/Tighten it\.\n\[\[CTX_IMAGE/, vscode.group(1));
});

scenario(
  "a quick fix mends a broken header, and the outline and lenses count it",
  async (vscode) => {
    const session = await Session.create(editor, SHORT_TALK);
    await vscode.open(session.path);
    await vscode.typeAtEndOf(7, "");
    await vscode.keyboard.press("Backspace");
    await vscode.activeGroup.locator(".squiggly-warning").first().waitFor();
    await vscode.codeAction("Repair the header");
    await vscode.shows(/^\[\[CTX_TURN 3 role=user\]\]$/m);
    await vscode.sees(
      vscode.activeGroup.locator(".codelens-decoration"),
      /^(.*?% of the request){4}$/s,
    );
    await vscode.ask("@");
    await vscode.sees(vscode.picker, /turn 3 · user/);
  },
);

for (const [size, side] of Object.entries({ small: 40, large: 900 })) {
  scenario(`a hover shows a ${size} image`, async (vscode) => {
    const { block } = picture(side);
    const session = await Session.create(editor, [user([block])]);
    await vscode.open(session.path);
    await vscode.goTo(session.lineOf("CTX_IMAGE"), 20);
    await vscode.hoverUntil(new RegExp(`${side} × ${side} pixels`));
    await eventually(async () => {
      assert.equal(await vscode.hover.locator("img").evaluate((image) => image.naturalWidth), side);
    });
  });
}

scenario(
  "turns deleted from a long log leave the request and stay in the audit log",
  async (vscode, context) => {
    const log = longLog(editor.root);
    context.diagnostic(log);
    const original = messagesIn(log);
    const session = await Session.create(editor, [], "--from-log", log);
    const before = await session.next();
    const lines = session.text().split("\n");
    const headers = lines.flatMap((line, index) => (line.startsWith("[[CTX_TURN ") ? [index] : []));
    const [first, last] = [headers[3], headers[9]];
    const deleted = lines.slice(first, last);
    const unique = deleted.filter(
      (line) =>
        line.length > 20 && before.text.includes(line) && session.text().split(line).length === 2,
    );
    assert.ok(unique.length > 0);

    await vscode.open(session.path);
    await vscode.activeGroup.locator(".codelens-decoration").first().waitFor();
    await vscode.sees(vscode.page.locator('[id="status.problems"]'), /^\s*0\s+0\s*$/);
    await vscode.goTo(first + 1);
    await vscode.run("Set Selection Anchor");
    await vscode.goTo(last);
    await vscode.run("Select from Anchor to Cursor");
    await vscode.run("ctxls: Delete Turn");
    await vscode.save();

    assert.equal(session.text(), lines.toSpliced(first, last - first).join("\n"));
    const { text } = await session.next();
    assert.deepEqual(
      unique.filter((line) => text.includes(line)),
      [],
    );
    assert.deepEqual(await session.audit(), original);
  },
);

scenario("Fit to Budget and one save get an overflowing request through", async (vscode) => {
  const log = longLog(editor.root);
  const session = await Session.create(editor, [], "--from-log", log, "--window", "150000");
  await assert.rejects(session.next(), /budget|tokens/);
  const before = session.text();

  await vscode.open(session.path);
  await vscode.sees(vscode.status, /Over budget.*· 1\d\d%/);
  await vscode.run("ctxls: Fit to Budget…");
  await vscode.fitTo();
  await vscode.shows(/was moved to a file/);
  await vscode.acceptMoves();
  assert.equal(session.text(), before);
  await vscode.save();

  const { text } = await session.next();
  await vscode.sees(vscode.status, /accepted · (\d\d|100)%/);
  const messages = messagesIn(log);
  const textsBy = (role) => messages.filter((each) => each.role === role).flatMap(textsOf);
  assert.deepEqual(
    textsBy("user").filter((each) => !text.includes(each.trim())),
    [],
  );
  const paths = text.match(
    new RegExp(`${editor.environment.CTXLS_STATE_DIR}/outputs/\\S+\\.txt`, "g"),
  );
  assert.ok(paths.length > 0 && paths.every(existsSync));
  const kept = [text, ...paths.map((path) => readFileSync(path, "utf8"))].join("\n");
  assert.deepEqual(
    textsBy("toolResult").filter((each) => !kept.includes(each.trim())),
    [],
  );
});
