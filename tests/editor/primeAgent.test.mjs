/** An outside host, which shares no lock with the save. */

import assert from "node:assert/strict";
import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { sharedEditor } from "./support/editor.mjs";
import { logOf, SHORT_TALK } from "./support/fixtures.mjs";
import { textsOf, user } from "./support/session.mjs";
import { eventually } from "./support/waits.mjs";

const { editor, scenario } = sharedEditor();

/** Writes the log, and then the live file from memory, whatever was saved to it meanwhile. */
function publish(id, messages) {
  const agent = editor.environment.PRIME_AGENT_CODING_AGENT_DIR;
  const log = join(agent, "sessions", `${id}.jsonl`);
  const path = join(agent, "session-artifacts", id, "clm", "context.txt");
  for (const file of [log, path]) mkdirSync(dirname(file), { recursive: true });
  writeFileSync(log, logOf(id, messages));
  const turns = messages.map(
    (each, at) => `[[CTX_TURN ${at + 1} role=${each.role}]]\n${textsOf(each)}\n`,
  );
  writeFileSync(`${path}.next`, turns.join("\n"));
  renameSync(`${path}.next`, path);
  return path;
}

scenario("an edit that the host overwrote is reported, and can be reapplied", async (vscode) => {
  const path = publish("gate", SHORT_TALK);
  await vscode.open(path);
  await vscode.typeAtEndOf(2, " Soon.");
  await vscode.save();
  await vscode.sees(vscode.status, /pending/);

  publish("gate", [...SHORT_TALK, user("Now paint it.")]);
  await vscode.sees(vscode.status, /overwritten/);
  await vscode.toasts.getByRole("button", { name: "Reapply" }).click();
  await eventually(() =>
    assert.match(readFileSync(path, "utf8"), /gate\. Soon\..*Now paint it\./s),
  );
  await vscode.shows(/gate\. Soon\..*Now paint it\./s);
  await vscode.sees(vscode.status, /pending/);
});

scenario("the Contexts view lists Prime Agent's sessions by project", async (vscode) => {
  publish("fence", [user("Paint the fence.")]);
  await vscode.run("Agent Contexts: Focus on Contexts View");
  await vscode.sees(vscode.treeRows("Contexts"), /garden.*Paint the fence .*Prime Agent/s);
});
