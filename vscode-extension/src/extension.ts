import { ExtensionContext, Uri, window, workspace } from "vscode";
import { ActiveContext } from "./activeContext";
import { registerAutoSave } from "./guard/autoSave";
import { Bases } from "./guard/bases";
import { registerConflictDiff } from "./guard/conflictDiff";
import { LiveFileSystem } from "./guard/liveFileSystem";
import { registerRedirect } from "./guard/redirect";
import { registerSaveCommands } from "./guard/saveCommands";
import { Saves } from "./guard/saves";
import { SlotFileSystem } from "./guard/slotFileSystem";
import { registerLostEdits } from "./lostEdits";
import { registerCommand } from "./notifications";
import { Server } from "./server";
import { Statuses } from "./statuses";
import { registerStatusItem } from "./statusItem";
import { registerFitToBudget } from "./workbench/budget";
import { registerContextsTree } from "./workbench/contextsTree";
import { registerEdits } from "./workbench/edits";
import { MapPanel } from "./workbench/mapPanel";
import { registerRevisionCommands } from "./workbench/revisionCommands";
import { registerRevisionsTree } from "./workbench/revisionsTree";
import { Views } from "./workbench/views";

let running: Server | undefined;

export function activate(context: ExtensionContext): void {
  const log = window.createOutputChannel("ctxls", { log: true });
  const server = new Server(context.asAbsolutePath("python"), log);
  running = server;
  void server.restart();

  const statuses = new Statuses(server);
  const active = new ActiveContext();
  const bases = new Bases(context.workspaceState);
  const saves = new Saves();
  const views = new Views(server);

  context.subscriptions.push(
    log,
    active,
    bases,
    registerCommand("ctxls.restartServer", () => server.restart()),
    registerCommand("ctxls.showLog", () => log.show()),
    workspace.onDidChangeConfiguration(async (change) => {
      if (change.affectsConfiguration("ctxls.python")) await server.restart();
      else if (change.affectsConfiguration("ctxls")) await server.sendSettings();
    }),
    registerStatusItem(server, statuses, active),
    registerLostEdits(server, statuses, active),

    new LiveFileSystem(server, bases, saves).register(statuses),
    new SlotFileSystem(server, saves, context.workspaceState).register(),
    registerRedirect(server),
    registerSaveCommands(server, saves),
    registerConflictDiff(saves),
    registerAutoSave(server, statuses, saves),

    views.register(statuses, active),
    new MapPanel(server, active, Uri.joinPath(context.extensionUri, "dist")).register(statuses),
    registerContextsTree(server, statuses),
    registerRevisionsTree(server, statuses, active),
    registerRevisionCommands(server, active),
    registerFitToBudget(server, statuses, active, views),
    registerEdits(server),
  );
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}
