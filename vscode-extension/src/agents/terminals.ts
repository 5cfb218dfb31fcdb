import { randomUUID } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import { commands, Disposable, Terminal, TerminalOptions, ThemeIcon, window } from "vscode";
import { inert } from "../inert";
import { Conversation, LiveContext } from "../protocol";
import { Server } from "../server";
import { Statuses } from "../statuses";

const POLL_MILLISECONDS = 700;

interface Run {
  /** The gateway reads it from its environment, and reports it with each conversation. */
  id: string;
  hasEnded: boolean;
  name: string;
  givenName: string;
}

function isCurrentIn(run: Run, conversation: Conversation): boolean {
  return conversation.run === run.id && conversation.running && conversation.parent === null;
}

/** The terminals that agents were started in. Each is named after its agent's conversation. */
export class AgentTerminals implements Disposable {
  private readonly runs = new Map<Terminal, Run>();
  private readonly listeners: Disposable;

  constructor(
    private readonly server: Server,
    statuses: Statuses,
  ) {
    this.listeners = Disposable.from(
      window.onDidCloseTerminal((terminal) => {
        this.end(terminal);
        this.runs.delete(terminal);
      }),
      window.onDidEndTerminalShellExecution(({ terminal, execution }) => {
        if (execution.commandLine.value.startsWith("ctxls run")) this.end(terminal);
      }),
      window.onDidChangeActiveTerminal(() => this.renameActive()),
      statuses.onDidChange(({ status }) => {
        for (const run of this.runs.values()) if (isCurrentIn(run, status)) this.name(run, status);
      }),
    );
  }

  create(options: TerminalOptions & { name: string }): Terminal {
    const { name } = options;
    const run = { id: randomUUID(), hasEnded: false, name, givenName: name };
    const env = { CTXLS_RUN: run.id };
    const terminal = window.createTerminal({ ...options, env, iconPath: new ThemeIcon("hubot") });
    this.runs.set(terminal, run);
    return terminal;
  }

  /** Waits for the agent's first request. Gives nothing if it ends without one. */
  async firstConversationIn(terminal: Terminal): Promise<LiveContext | undefined> {
    const run = this.runs.get(terminal);
    while (run) {
      const { hasEnded } = run;
      const contexts = await this.server.request("ctxls/list", {});
      const own = contexts.filter((each) => each.run === run.id && !each.subagent);
      const found = own.find(({ running }) => running) ?? own[0];
      if (found) this.name(run, found);
      if (found ?? hasEnded) return found;
      await setTimeout(POLL_MILLISECONDS);
    }
  }

  dispose(): void {
    this.listeners.dispose();
  }

  private end(terminal: Terminal): void {
    const run = this.runs.get(terminal);
    if (run) run.hasEnded = true;
  }

  private name(run: Run, { name }: Conversation): void {
    // The list of terminals has room for two words, so the ID goes first.
    if (name) run.name = inert(name.replace(/^(.*) \((\w+)\)$/, "$2 $1"));
    this.renameActive();
  }

  /** VS Code renames only the active terminal. A name that the person chose stays. */
  private renameActive(): void {
    const terminal = window.activeTerminal;
    const run = terminal && this.runs.get(terminal);
    if (!run || run.name === run.givenName || terminal.name !== run.givenName) return;
    run.givenName = run.name;
    void commands.executeCommand("workbench.action.terminal.renameWithArg", { name: run.name });
  }
}
