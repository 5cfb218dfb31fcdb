import { commands, Disposable, Uri } from "vscode";
import { ActiveContext } from "../activeContext";
import {
  alarm,
  inform,
  mention,
  offer,
  OUT_OF_DATE,
  registerCommand,
  reportFailure,
} from "../notifications";
import { Server } from "../server";
import { StatusChange, Statuses } from "../statuses";
import { isDirty, presentUri, putCursor, reveal } from "../tabs";

/** Says when the provider refuses a conversation, and leads to the line that it names. */
export function registerStuck(server: Server, statuses: Statuses, active: ActiveContext) {
  const refusalOf = (uri: Uri) => server.request("ctxls/refusal", { uri: uri.toString() });

  async function goToLine(uri: Uri): Promise<void> {
    const editor = await reveal(uri);
    const refusal = await refusalOf(uri);
    if (refusal) putCursor(editor, refusal.range.start);
    else void inform("The provider has not refused this conversation's last request.");
  }

  async function announce({ uri, status, previous }: StatusChange): Promise<void> {
    if (!status.refusal || status.refusal === previous?.refusal) return;
    const remedies = (await refusalOf(uri))?.mostTokens
      ? ["Fit to Budget…"]
      : ["Go to Line", "Fix All"];
    const stands = () => statuses.of(uri)?.refusal === status.refusal;
    if (!stands()) return;
    const cause = { stands, onDidChange: statuses.onDidChange };
    const message = `${status.name ?? "This conversation"} is stuck. The provider says: ${status.refusal}`;
    const choice = await offer(cause, alarm, message, ...remedies);
    const live = presentUri(uri);
    if (choice === "Fit to Budget…") await commands.executeCommand("ctxls.fitToBudget", live);
    else if (choice) await goToLine(live);
    if (choice !== "Fix All") return;
    // The message did not speak of what the person has written since, which a fix could remove.
    const isAsRefused = (await refusalOf(live))?.edited === false && !isDirty(live);
    if (isAsRefused) await commands.executeCommand("ctxls.fixAllProblems", live);
    else mention(OUT_OF_DATE);
  }

  return Disposable.from(
    registerCommand("ctxls.goToRefusal", () => goToLine(active.require())),
    statuses.onDidChange((change) => announce(change).catch(reportFailure)),
  );
}
