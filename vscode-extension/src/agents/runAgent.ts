import { homedir } from "node:os";
import { Disposable, window, workspace } from "vscode";
import { Interpreter } from "../interpreter";
import { registerCommand } from "../notifications";
import { Server } from "../server";
import { reveal } from "../tabs";
import { liveUriForPath } from "../uris";
import { fitOption } from "./keepFitted";
import { AgentTerminals } from "./terminals";

const TITLE = "Run Agent";
const PRODUCTS: Record<string, string> = {
  claude: "Claude Code",
  codex: "Codex",
  gemini: "Gemini CLI",
  opencode: "OpenCode",
  pi: "Pi",
};

async function chooseCommand(installed: string[]): Promise<string | undefined> {
  const agents = installed.map((name) => ({ label: PRODUCTS[name] ?? name, description: name }));
  const other = { label: "Another Command…", description: "with arguments, or another program" };
  const choice =
    agents.length === 0 ? other : await window.showQuickPick([...agents, other], { title: TITLE });
  if (choice !== other) return choice?.description;
  const missing =
    agents.length === 0 ? "No claude, codex, gemini, opencode or pi is on PATH. " : "";
  return window.showInputBox({
    title: TITLE,
    prompt: `${missing}The command that starts the agent, as you would type it in a terminal.`,
    placeHolder: "claude --continue",
  });
}

async function chooseFolder(): Promise<string | undefined> {
  const folders = workspace.workspaceFolders ?? [];
  const chosen = folders.length > 1 ? await window.showWorkspaceFolderPick() : folders[0];
  return folders.length === 0 ? homedir() : chosen?.uri.fsPath;
}

/** The agent runs in the person's own shell, which gives it their keys and settings. */
export function registerRunAgent(
  server: Server,
  interpreter: Interpreter,
  terminals: AgentTerminals,
): Disposable {
  return registerCommand("ctxls.runAgent", async () => {
    if (!workspace.isTrusted) throw new Error("An agent can be run only in a trusted workspace.");
    const options = fitOption();
    const command = await chooseCommand(await server.request("ctxls/agents", {}));
    const cwd = command && (await chooseFolder());
    if (!command || !cwd) return;
    await interpreter.find();
    const terminal = terminals.create({ name: PRODUCTS[command] ?? "Agent", cwd });
    terminal.show();
    terminal.sendText(["ctxls run", ...options, "--", command].join(" "));
    const context = await terminals.firstConversationIn(terminal);
    // The person is typing to the agent, so the focus stays in the terminal.
    if (context) await reveal(liveUriForPath(context.path), true);
  });
}
