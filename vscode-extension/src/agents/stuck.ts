import { commands, Disposable, Uri } from "vscode";
import { ActiveContext } from "../activeContext";
import { alarm, inform, registerCommand, reportFailure } from "../notifications";
import { Server } from "../server";
import { StatusChange, Statuses } from "../statuses";
import { putCursor, reveal } from "../tabs";

/** Says when the provider refuses a conversation, and leads to the line that it names. */
export function registerStuck(server: Server, statuses: Statuses, active: ActiveContext) {
  async function goToLine(uri: Uri): Promise<void> {
    const editor = await reveal(uri);
    const refusal = await server.request("ctxls/refusal", { uri: uri.toString() });
    if (refusal) putCursor(editor, refusal.range.start);
    else void inform("The provider has not refused this conversation's last request.");
  }

  async function announce({ uri, status, previous }: StatusChange): Promise<void> {
    if (!status.refusal || status.refusal === previous?.refusal) return;
    const refusal = await server.request("ctxls/refusal", { uri: uri.toString() });
    const message = `This conversation is stuck. The provider says: ${status.refusal}`;
    const remedies = refusal?.mostTokens ? ["Fit to Budget…"] : ["Go to Line", "Fix All"];
    const choice = await alarm(message, ...remedies);
    if (choice === "Fit to Budget…") await commands.executeCommand("ctxls.fitToBudget", uri);
    else if (choice) await goToLine(uri);
    if (choice === "Fix All") await commands.executeCommand("ctxls.fixAllProblems");
  }

  return Disposable.from(
    registerCommand("ctxls.goToRefusal", () => goToLine(active.require())),
    statuses.onDidChange((change) => announce(change).catch(reportFailure)),
  );
}
