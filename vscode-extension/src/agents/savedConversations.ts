/** Opens what an agent has saved, and writes a repair back into the agent's own store. */

import { existsSync } from "node:fs";
import { Disposable, env, Uri, window, workspace } from "vscode";
import { ActiveContext } from "../activeContext";
import { saveIfModified } from "../guard/saveCommands";
import { Saves } from "../guard/saves";
import { confirm, inform, registerCommand } from "../notifications";
import { SavedConversation, WriteBackReport } from "../protocol";
import { Server } from "../server";
import { Statuses } from "../statuses";
import { reveal } from "../tabs";
import { liveUriForPath } from "../uris";

const RESUME = "Resume in a Terminal";
const COPY = "Copy Command";
const WRITING = {
  undo: false,
  question: (name: string) => `Write the edits of “${name}” into the agent's own store?`,
  action: "Write Back",
  done: "Written back.",
};
const UNDOING = {
  undo: true,
  question: (name: string) => `Undo the last write-back of “${name}”?`,
  action: "Undo Write-Back",
  done: "The write-back is undone.",
};

async function sayHowToResume(
  done: string,
  { advice, resume, project }: WriteBackReport,
): Promise<void> {
  // With advice, an agent has the conversation open, and a second one would fork it.
  const canRun = workspace.isTrusted && !advice;
  const message = [done, advice, `To resume: ${resume}`].filter(Boolean).join(" ");
  const choice = await inform(message, ...(canRun ? [RESUME] : []), COPY);
  if (choice === COPY) await env.clipboard.writeText(resume);
  if (choice !== RESUME) return;
  const terminal = window.createTerminal({
    cwd: project && existsSync(project) ? project : undefined,
  });
  terminal.show();
  terminal.sendText(resume);
}

export function registerSavedConversations(
  server: Server,
  statuses: Statuses,
  active: ActiveContext,
  saves: Saves,
): Disposable {
  /** A double click on a row runs its command twice. */
  const opening = new Set<string>();

  async function open({ agentId: reference, name }: SavedConversation): Promise<void> {
    if (opening.has(reference)) return;
    opening.add(reference);
    try {
      const { path } = await server.withProgress(`Opening ${name}`, (workDoneToken) =>
        server.request("ctxls/openSaved", { reference, workDoneToken }),
      );
      await reveal(liveUriForPath(path));
    } finally {
      opening.delete(reference);
    }
  }

  async function write(live: Uri, { undo, question, action, done }: typeof WRITING) {
    if (!(await saveIfModified(server, saves, live))) return;
    const run = (title: string, dryRun: boolean) =>
      server.withProgress(title, (workDoneToken) =>
        server.execute("ctxls.writeBack", { uri: live.toString(), undo, dryRun, workDoneToken }),
      );
    const plan = await run("Reading the agent's transcript", true);
    if (plan.outcome === "unchanged") {
      void inform(plan.changes.join(" "));
      return;
    }
    const name = statuses.of(live)?.name ?? "this conversation";
    if (!(await confirm(question(name), plan.changes.join("\n"), action))) return;
    const report = await run("Writing to the agent's store", false);
    // Such as the files in which a redacted key stays.
    const news = report.changes.filter((each) => !plan.changes.includes(each));
    const summary = report.outcome === "unchanged" ? news : [done, ...news];
    await sayHowToResume(summary.join(" "), report);
  }

  return Disposable.from(
    registerCommand("ctxls.openSaved", open),
    registerCommand("ctxls.writeBackEdits", (live: Uri = active.require()) => write(live, WRITING)),
    registerCommand("ctxls.undoWriteBack", (live: Uri = active.require()) => write(live, UNDOING)),
  );
}
