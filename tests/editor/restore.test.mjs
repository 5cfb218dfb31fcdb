/** Restore Revision, while the agent goes on and the tab is modified. */

import assert from "node:assert/strict";
import { sharedEditor } from "./support/editor.mjs";
import { SHORT_TALK } from "./support/fixtures.mjs";
import { assistant, Session, user } from "./support/session.mjs";

const { editor, scenario } = sharedEditor();

scenario("a restore keeps the agent's newer turns, and the tab shows the file", async (vscode) => {
  const session = await Session.create(editor, SHORT_TALK);
  await vscode.open(session.path);
  await vscode.goTo(8);
  await vscode.codeAction("Delete turn 3");
  await vscode.save();
  await session.append(user("Paint it."));
  await vscode.shows(/Paint it\./);
  await vscode.typeAtEndOf(2, " Unsaved.");

  await vscode.run("Restore Revision…");
  await vscode.choose("Revision 1");
  await vscode.sees(vscode.picker, /Keep 1 Newer Turn.*Exactly.*Removes 1 turn/s);
  await session.append(assistant("It is green."));
  await vscode.choose("Keep 1 Newer Turn");

  await vscode.sees(vscode.toasts, /Restored revision 1; kept 2 newer turns/);
  await vscode.shows(/^(?!.*Unsaved).*Tighten it\..*Paint it\..*It is green\./s);
  assert.match((await session.next()).text, /Tighten it\..*holds.*Paint it\..*It is green\./s);
});
