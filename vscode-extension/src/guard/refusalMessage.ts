import { setTimeout } from "node:timers/promises";
import { commands, Disposable, Uri, window } from "vscode";
import { inform, offer, registerCommand, reportFailure, warn } from "../notifications";
import { Statuses } from "../statuses";
import { editorsOf, putCursor } from "../tabs";
import { Refusal, Refused, Saves } from "./saves";

/** Long enough for the write's failure to reach the window. */
const UNTIL_VSCODE_HAS_REPORTED_MILLISECONDS = 150;

function remediesFor({ status, canForce, isServerDown }: Refusal): Record<string, string> {
  if (isServerDown) return { "Restart Server": "ctxls.restartServer" };
  if (status === "waiting") return { "Save Now": "ctxls.validateAndSave" };
  if (status === "conflict")
    return { "Keep Mine": "ctxls.keepMine", "Keep Theirs": "ctxls.keepTheirs" };
  return {
    ...(canForce && { "Save Anyway…": "ctxls.saveAnyway" }),
    "Save a Copy…": "ctxls.saveCopy",
  };
}

function goToError(uri: Uri, { error }: Refusal): void {
  if (error) for (const editor of editorsOf(uri)) putCursor(editor, error);
}

/**
 * VS Code's own message for a failed save opens with the raw URI, and takes no buttons of ours.
 * It is put away in the notification centre, and one that opens with the reason takes its place.
 */
export function registerRefusalMessage(saves: Saves, statuses: Statuses): Disposable {
  async function explain(uri: Uri, refusal: Refusal): Promise<void> {
    const remedies = remediesFor(refusal);
    const show = refusal.status === "waiting" ? inform : warn;
    const stands = () => {
      const { message, conflict } = saves.refusalOf(uri) ?? {};
      return message === refusal.message && conflict?.token === refusal.conflict?.token;
    };
    const cause = { stands, onDidChange: saves.onDidChangeRefusal };
    const message = statuses.about(uri, refusal.message);
    const choice = await offer(cause, show, message, ...Object.keys(remedies));
    const command = choice && remedies[choice];
    if (command) await commands.executeCommand(command, uri);
  }

  async function replaceMessage({ uri, refusal }: Refused): Promise<void> {
    // An automatic save must not move the cursor from under the person's typing.
    if (!refusal.overrides.automatic) goToError(uri, refusal);
    await setTimeout(UNTIL_VSCODE_HAS_REPORTED_MILLISECONDS);
    await commands.executeCommand("notifications.hideToasts");
    if (saves.refusalOf(uri) === refusal && refusal.status !== "waiting")
      await explain(uri, refusal);
  }

  return Disposable.from(
    saves.onDidRefuse((refused) => replaceMessage(refused).catch(reportFailure)),
    registerCommand("ctxls.explainRefusal", async () => {
      const uri = window.activeTextEditor?.document.uri;
      const refusal = uri && saves.refusalOf(uri);
      if (!uri || !refusal) return;
      goToError(uri, refusal);
      if (refusal.conflict) await commands.executeCommand("ctxls.showConflict", uri);
      await explain(uri, refusal);
    }),
  );
}
