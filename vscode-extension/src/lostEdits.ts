import { Disposable, Uri } from "vscode";
import { ActiveContext } from "./activeContext";
import {
  askWhichToKeep,
  mention,
  offer,
  registerCommand,
  reportFailure,
  warn,
} from "./notifications";
import { Overrides } from "./protocol";
import { Server } from "./server";
import { StatusChange, Statuses } from "./statuses";
import { presentUri } from "./tabs";

/** Says when a host rejected or overwrote an edit, and offers to save it again. */
export function registerLostEdits(server: Server, statuses: Statuses, active: ActiveContext) {
  async function reapply(uri: Uri, prefer?: Overrides["prefer"]): Promise<void> {
    const { status, message } = await server.execute("ctxls.reapply", {
      uri: uri.toString(),
      prefer,
    });
    if (status === "conflict") {
      const side = await askWhichToKeep(message);
      if (side) await reapply(uri, side);
    } else if (status === "refused") {
      throw new Error(message);
    } else {
      mention(message);
    }
  }

  async function announce({ uri, status, previous }: StatusChange): Promise<void> {
    const isLost = status.state === "rejected" || status.state === "overwritten";
    const message = statuses.about(uri, status.detail);
    if ((isLost || status.state === "unknown") && status.canReapply && !previous?.canReapply) {
      const stands = () => statuses.of(uri)?.canReapply ?? false;
      const cause = { stands, onDidChange: statuses.onDidChange };
      if (await offer(cause, warn, message, "Reapply")) await reapply(presentUri(uri));
    } else if (isLost && previous && previous.state !== status.state) {
      const stands = () => statuses.of(uri)?.state === status.state;
      await offer({ stands, onDidChange: statuses.onDidChange }, warn, message);
    }
  }

  return Disposable.from(
    registerCommand("ctxls.reapplyEdit", () => reapply(active.require())),
    statuses.onDidChange((change) => announce(change).catch(reportFailure)),
  );
}
