/** An untrusted workspace, a missing Python, and the guard turned off. */

import assert from "node:assert/strict";
import { appendFileSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sharedEditor } from "./support/editor.mjs";
import { SHORT_TALK } from "./support/fixtures.mjs";
import { Session, user } from "./support/session.mjs";
import { eventually } from "./support/waits.mjs";

const { editor, scenario } = sharedEditor({ asksForTrust: true });

const marker = join(editor.root, "workspace code ran");
mkdirSync(join(editor.workspace, ".vscode"));
writeFileSync(
  join(editor.workspace, ".vscode", "settings.json"),
  JSON.stringify({ "ctxls.guard": false, "ctxls.python": join(editor.workspace, "python") }),
);
for (const module of ["json", "ctxls", "sitecustomize"]) {
  writeFileSync(join(editor.workspace, `${module}.py`), `open(${JSON.stringify(marker)}, "w")`);
}

scenario(
  "an untrusted workspace is guarded, on a Python with nothing installed",
  async (vscode) => {
    await vscode.sees(vscode.page.locator(".statusbar"), /Restricted Mode/);
    const session = await Session.create(editor, SHORT_TALK);
    await vscode.open(session.path);
    await vscode.typeAtEndOf(2, " Soon.");
    await session.append(user("Now paint it."));
    await vscode.save();
    assert.match(session.text(), /gate\. Soon\..*Now paint it\./s);
    assert.ok(editor.log().includes(`at ${editor.barePython}`));
    assert.equal(existsSync(marker), false);

    await vscode.run("ctxls: Show Log");
    await vscode.shows(/Python: using/, vscode.page.locator(".part.panel"));
    await vscode.run("View: Toggle Panel Visibility");
  },
);

scenario(
  "without a Python, one message says so, and a save is refused and keeps the text",
  async (vscode) => {
    const session = await Session.create(editor, SHORT_TALK);
    const before = session.text();
    await vscode.open(session.path);
    await vscode.typeAtEndOf(2, " Soon.");
    await editor.configure({ "ctxls.python": join(editor.root, "no python") });
    await vscode.sees(vscode.toasts, /ctxls needs Python 3\.11/);
    await vscode.sees(vscode.status, /not running/);
    assert.equal(await vscode.toasts.count(), 1);

    await vscode.keyboard.press("Control+s");
    await vscode.sees(vscode.toasts, /server is not running/);
    await vscode.becomesDirty();
    assert.equal(session.text(), before);

    await session.append(user("Now paint it."));
    await editor.configure({});
    await vscode.guarded();
    await vscode.save();
    assert.match(session.text(), /gate\. Soon\..*Now paint it\./s);
  },
);

scenario("nothing can be typed unguarded while the server is slow to answer", async (vscode) => {
  const session = await Session.create(editor, SHORT_TALK);
  process.kill(editor.serverProcess(), "SIGSTOP");
  try {
    await vscode.openPlain(session.path);
    await vscode.tab("context.txt").nth(1).waitFor();
    await vscode.keyboard.type("early");
  } finally {
    process.kill(editor.serverProcess(), "SIGCONT");
  }
  await vscode.guarded();
  await vscode.shows(/^\[\[CTX_TURN 1/);
  assert.equal(await vscode.page.locator(".tab.dirty").count(), 0);
});

scenario(
  "a file opened without a Python is marked unguarded until there is one",
  async (vscode) => {
    await editor.configure({ "ctxls.python": join(editor.root, "no python") });
    await vscode.sees(vscode.toasts, /ctxls needs Python/);
    await vscode.openPlain((await Session.create(editor, SHORT_TALK)).path);
    await vscode.sees(vscode.status, /not running · unguarded/);
    await editor.configure({});
    await vscode.guarded();
  },
);

scenario(
  "a server that dies is started again, and the save keeps the agent's turns",
  async (vscode) => {
    const session = await Session.create(editor, SHORT_TALK);
    await vscode.open(session.path);
    await vscode.typeAtEndOf(2, " Soon.");
    const dead = editor.serverProcess();
    process.kill(dead, "SIGKILL");
    await session.append(user("Now paint it."));
    await eventually(() => assert.notEqual(editor.serverProcess(), dead));
    await vscode.save();
    assert.match(session.text(), /gate\. Soon\..*Now paint it\./s);
  },
);

scenario(
  "with the guard off the tab stays plain, and Validate and Save still merges",
  async (vscode) => {
    await editor.configure({ "ctxls.guard": false });
    const session = await Session.create(editor, SHORT_TALK);
    await vscode.openPlain(session.path);
    await vscode.sees(vscode.status, /unguarded/);
    await vscode.typeAtEndOf(2, " Soon.");
    await session.append(user("Now paint it."));
    await vscode.run("ctxls: Validate and Save");
    await vscode.shows(/Now paint it\./);
    assert.match(session.text(), /gate\. Soon\..*Now paint it\./s);
  },
);

scenario("a context too large for VS Code to share is read-only, and says why", async (vscode) => {
  const session = await Session.create(editor, SHORT_TALK);
  appendFileSync(session.path, `${"x".repeat(1023)}\n`.repeat(51 * 1024));
  await vscode.openPlain(session.path);
  const openAnyway = vscode.page.getByRole("button", { name: "Open Anyway" });
  await openAnyway.or(vscode.page.locator(".view-line").first()).waitFor();
  if (await openAnyway.isVisible()) await openAnyway.click();
  await vscode.sees(vscode.toasts, /over 50 MB/);
  await vscode.shows(/Mend the gate/);
  await vscode.activeGroup.locator(".view-line").first().click();
  await vscode.keyboard.type("x");
  await vscode.sees(vscode.page.locator(".monaco-editor-overlaymessage"), /read-only/);
});
