import { ExtensionContext, TextDocument, Uri, window, workspace } from "vscode";
import { ActiveContext } from "./activeContext";
import { registerCommandLine } from "./agents/commandLine";
import { registerDemo } from "./agents/demo";
import { FlowControl } from "./agents/flowControl";
import { registerKeepFitted } from "./agents/keepFitted";
import { registerPausing } from "./agents/pauseCommands";
import { registerRunAgent } from "./agents/runAgent";
import { registerSavedConversations } from "./agents/savedConversations";
import { registerStuck } from "./agents/stuck";
import { registerSuccessors } from "./agents/successors";
import { AgentTerminals } from "./agents/terminals";
import { registerAutoSave } from "./guard/autoSave";
import { Bases } from "./guard/bases";
import { registerConflictDiff } from "./guard/conflictDiff";
import { LiveFileSystem } from "./guard/liveFileSystem";
import { registerOversized } from "./guard/oversized";
import { registerPurges } from "./guard/purges";
import { registerRedirect } from "./guard/redirect";
import { registerRefusalMessage } from "./guard/refusalMessage";
import { registerSaveCommands } from "./guard/saveCommands";
import { Saves } from "./guard/saves";
import { SlotFileSystem } from "./guard/slotFileSystem";
import { Typing } from "./guard/typingPlace";
import { Interpreter } from "./interpreter";
import { registerLostEdits } from "./lostEdits";
import { registerCommand } from "./notifications";
import { Server } from "./server";
import { Statuses } from "./statuses";
import { registerStatusItem } from "./statusItem";
import { registerTabNames } from "./tabNames";
import { JSON_LANGUAGE, TEXT_LANGUAGE } from "./uris";
import { registerFitToBudget } from "./workbench/budget";
import { registerCodeActions } from "./workbench/codeActions";
import { registerContextsTree } from "./workbench/contextsTree";
import { EditQueue } from "./workbench/editQueue";
import { registerEdits } from "./workbench/edits";
import { MapPanel } from "./workbench/mapPanel";
import { registerRedaction } from "./workbench/redaction";
import { registerRevisionCommands } from "./workbench/revisionCommands";
import { registerRevisionsTree } from "./workbench/revisionsTree";
import { Views } from "./workbench/views";

let running: Server | undefined;

export function activate(context: ExtensionContext): void {
  const log = window.createOutputChannel("ctxls", { log: true });
  const bundle = context.asAbsolutePath("python");
  const interpreter = new Interpreter(bundle, log);
  const server = new Server(bundle, interpreter, log);
  running = server;
  const startFor = ({ languageId }: TextDocument) => {
    if ([TEXT_LANGUAGE, JSON_LANGUAGE].includes(languageId)) void server.startOnce();
  };
  workspace.textDocuments.forEach(startFor);

  const statuses = new Statuses(server);
  const active = new ActiveContext();
  const bases = new Bases(context.workspaceState);
  const typing = new Typing();
  const saves = new Saves(context.workspaceState, typing);
  const liveFiles = new LiveFileSystem(server, bases, saves);
  const slots = new SlotFileSystem(server, saves, context.workspaceState);
  const edits = new EditQueue(liveFiles.follower);
  const flow = new FlowControl(server, saves);
  const terminals = new AgentTerminals(server, statuses);
  const views = new Views(server);

  context.subscriptions.push(
    log,
    active,
    bases,
    typing,
    saves,
    terminals,
    workspace.onDidOpenTextDocument(startFor),
    registerCommand("ctxls.restartServer", () => server.restart()),
    registerCommand("ctxls.showLog", () => log.show()),
    workspace.onDidChangeConfiguration(async (change) => {
      if (change.affectsConfiguration("ctxls.python")) await server.restart();
      else if (change.affectsConfiguration("ctxls")) await server.sendSettings();
    }),
    registerStatusItem(server, statuses, active, saves),
    registerTabNames(statuses),
    registerLostEdits(server, statuses, active),

    liveFiles.register(statuses),
    slots.register(),
    registerRedirect(server),
    registerSaveCommands(server, saves, active),
    registerConflictDiff(saves),
    registerRefusalMessage(saves, statuses),
    registerOversized(),
    registerAutoSave(server, statuses, saves, typing),
    registerPurges(server, statuses, slots, () => views.refreshAll()),

    views.register(statuses, active),
    new MapPanel(server, active, Uri.joinPath(context.extensionUri, "dist")).register(statuses),
    registerContextsTree(server, statuses, flow),
    registerRevisionsTree(server, statuses, active),
    registerRevisionCommands(server, active),
    registerFitToBudget(server, statuses, active, views, edits),
    registerKeepFitted(server, active),
    registerEdits(server, edits),
    registerCodeActions(server, edits),
    registerRedaction(server, edits),
    registerCommandLine(context, interpreter, log),
    registerRunAgent(server, interpreter, terminals),
    registerPausing(server, statuses, active, flow),
    registerSuccessors(statuses, active),
    registerSavedConversations(server, statuses, active, saves),
    registerStuck(server, statuses, active),
    registerDemo(context, server, interpreter, statuses, terminals),
  );
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}
