import { Disposable, window } from "vscode";
import { ActiveContext } from "../activeContext";
import { registerCommand, reportFailure } from "../notifications";
import { StatusChange, Statuses } from "../statuses";
import { reveal, textTabsOf } from "../tabs";
import { liveUriForPath } from "../uris";

/** Shows the conversation that an agent goes on to, as after `/clear`, in place of the last one. */
export function registerSuccessors(statuses: Statuses, active: ActiveContext): Disposable {
  async function follow({ uri, status, previous }: StatusChange): Promise<void> {
    if (!status.successor || !previous?.running) return;
    // A modified tab stays in front, or the person's next keys would go to the other conversation.
    const tab = textTabsOf(uri).find(({ isActive, isDirty }) => isActive && !isDirty);
    if (!tab) return;
    const placement = { viewColumn: tab.group.viewColumn, preserveFocus: true, preview: false };
    await window.showTextDocument(liveUriForPath(status.successor), placement);
  }

  return Disposable.from(
    statuses.onDidChange((change) => follow(change).catch(reportFailure)),
    registerCommand("ctxls.followAgent", async () => {
      const successor = statuses.of(active.require())?.successor;
      if (successor) await reveal(liveUriForPath(successor));
    }),
  );
}
