import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { commands, Disposable, ExtensionContext, Terminal, ViewColumn, window } from "vscode";
import { setContextKey } from "../contextKeys";
import { Interpreter, ISOLATED } from "../interpreter";
import { registerCommand } from "../notifications";
import { Server } from "../server";
import { Statuses } from "../statuses";
import { reveal, uriOfTab } from "../tabs";
import { liveUriForPath } from "../uris";
import { AgentTerminals } from "./terminals";

const TOUR_ATTEMPTS = 20;
const TOUR_RETRY_MILLISECONDS = 300;

/** VS Code loads walkthroughs when it is first asked for one, and meanwhile shows its own. */
async function openTour({ extension }: ExtensionContext): Promise<void> {
  const { displayName } = extension.packageJSON as { displayName: string };
  const front = () => window.tabGroups.activeTabGroup.activeTab;
  let [wasShown, isDone] = [false, false];
  // Its tab does not always tell which walkthrough it shows, but nobody who has left wants it back.
  const watcher = window.tabGroups.onDidChangeTabs(() => {
    const isShown = front() !== undefined && front()?.input === undefined;
    isDone ||= wasShown && !isShown;
    wasShown ||= isShown;
  });
  for (let attempt = 0; attempt < TOUR_ATTEMPTS && !isDone; attempt += 1) {
    await commands.executeCommand("workbench.action.openWalkthrough", `${extension.id}#repair`);
    await setTimeout(TOUR_RETRY_MILLISECONDS);
    isDone ||= front()?.input !== undefined || (front()?.label.includes(displayName) ?? false);
  }
  watcher.dispose();
}

/** The two demos, and the sign by which the walkthrough knows that its last step is done. */
export function registerDemo(
  context: ExtensionContext,
  server: Server,
  interpreter: Interpreter,
  statuses: Statuses,
  terminals: AgentTerminals,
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
    running = terminals.create({
      name: "Demo Agent",
      shellPath,
      shellArgs: [...ISOLATED, launch, "demo", folder, "--agent"],
      isTransient: true,
    });
    running.show(true);
    const conversation = await terminals.firstConversationIn(running);
    if (!conversation) return;
    const uri = liveUriForPath(conversation.path);
    await window.showTextDocument(uri, { viewColumn, preview: false });
  }

  return Disposable.from(
    registerCommand("ctxls.runDemoAgent", runDemoAgent),
    registerCommand("ctxls.openTour", () => openTour(context)),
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
