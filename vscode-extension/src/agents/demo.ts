import { mkdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { Disposable, ExtensionContext, Terminal, ThemeIcon, ViewColumn, window } from "vscode";
import { setContextKey } from "../contextKeys";
import { Interpreter, ISOLATED } from "../interpreter";
import { registerCommand } from "../notifications";
import { Server } from "../server";
import { Statuses } from "../statuses";
import { reveal, uriOfTab } from "../tabs";
import { liveUriForPath } from "../uris";
import { firstConversation } from "./newConversation";

/** The two demos, and the sign by which the walkthrough knows that its last step is done. */
export function registerDemo(
  context: ExtensionContext,
  server: Server,
  interpreter: Interpreter,
  statuses: Statuses,
): Disposable {
  let running: Terminal | undefined;

  async function runDemoAgent(): Promise<void> {
    // A tab without a document may be the walkthrough, which must stay in sight.
    const front = window.tabGroups.activeTabGroup.activeTab;
    const viewColumn = front && !uriOfTab(front) ? ViewColumn.Beside : ViewColumn.Active;
    const folder = join(context.globalStorageUri.fsPath, "tide-chart (demo)");
    mkdirSync(folder, { recursive: true });
    const launch = context.asAbsolutePath(join("python", "launch.py"));
    const shellPath = await interpreter.find();
    running?.dispose();
    const conversation = await firstConversation(server, () => {
      const terminal = (running = window.createTerminal({
        name: "Demo Agent",
        iconPath: new ThemeIcon("hubot"),
        shellPath,
        shellArgs: [...ISOLATED, launch, "demo", folder, "--agent"],
        isTransient: true,
      }));
      terminal.show(true);
      return { hasEnded: () => terminal.exitStatus !== undefined, folder: realpathSync(folder) };
    });
    if (!conversation) return;
    const uri = liveUriForPath(conversation.path);
    await window.showTextDocument(uri, { viewColumn, preview: false });
  }

  return Disposable.from(
    registerCommand("ctxls.runDemoAgent", runDemoAgent),
    registerCommand("ctxls.openDemo", async () => {
      const { path } = await server.request("ctxls/demo", {});
      await reveal(liveUriForPath(path));
    }),
    statuses.onDidChange(({ status, previous }) => {
      if (previous?.state === "pending" && status.state === "accepted")
        setContextKey("editAccepted", true);
    }),
  );
}
