import { randomUUID } from "node:crypto";
import { commands, EventEmitter, LogOutputChannel, ProgressLocation, window } from "vscode";
import {
  DidChangeConfigurationNotification,
  ErrorCodes,
  ExecuteCommandRequest,
  LanguageClient,
  ResponseError,
  State,
  WorkDoneProgress,
} from "vscode-languageclient/node";
import { createClient } from "./client";
import { setContextKey } from "./contextKeys";
import { inert } from "./inert";
import { Interpreter, NoInterpreterError } from "./interpreter";
import { alarm, messageOf } from "./notifications";
import { Commands, Requests, Status } from "./protocol";
import { serverSettings } from "./settings";

const CONNECTION_LOST: number[] = [
  ErrorCodes.ConnectionInactive,
  ErrorCodes.PendingResponseRejected,
  ErrorCodes.MessageWriteError,
];

/** Progress shows only after this. VS Code hides a message that follows three others closely. */
const QUIET_MILLISECONDS = 500;

export class ServerDownError extends Error {
  constructor() {
    super("The ctxls server is not running.");
  }
}

/** The server's process across restarts. A request waits for a start that is under way. */
export class Server {
  private readonly statusEmitter = new EventEmitter<Status>();
  private readonly runningEmitter = new EventEmitter<boolean>();
  private client: Promise<LanguageClient | undefined> | undefined;

  readonly onDidSendStatus = this.statusEmitter.event;
  readonly onDidChangeRunning = this.runningEmitter.event;
  /** False while the first start is under way. */
  isDown = false;

  constructor(
    private readonly bundle: string,
    private readonly interpreter: Interpreter,
    private readonly log: LogOutputChannel,
  ) {}

  /** Most windows never show a context, and need no server. */
  startOnce(): Promise<LanguageClient | undefined> {
    return (this.client ??= this.start());
  }

  async restart(): Promise<void> {
    this.interpreter.forget();
    this.client = this.stop().then(() => this.start());
    await this.client;
  }

  async stop(): Promise<void> {
    const client = await this.client;
    await client?.dispose().catch((error: unknown) => this.log.warn(messageOf(error)));
  }

  request<Method extends keyof Requests>(method: Method, parameters: Requests[Method][0]) {
    return this.send<Requests[Method][1]>(method, parameters);
  }

  execute<Command extends keyof Commands>(command: Command, argument: Commands[Command][0]) {
    const parameters = { command, arguments: [argument] };
    return this.send<Commands[Command][1]>(ExecuteCommandRequest.method, parameters);
  }

  /** Shows the progress of the request that `send` makes with the token. */
  async withProgress<Result>(title: string, send: (token: string) => Promise<Result>) {
    const token = randomUUID();
    const answer = send(token);
    const timer = setTimeout(
      () => void this.showProgress(title, token, answer),
      QUIET_MILLISECONDS,
    );
    return answer.finally(() => clearTimeout(timer));
  }

  private async showProgress(title: string, token: string, answer: Promise<unknown>) {
    const options = { title: inert(title), location: ProgressLocation.Notification };
    await window.withProgress(options, async (bar) => {
      const client = await this.client;
      let shown = 0;
      const listener = client?.onProgress(WorkDoneProgress.type, token, (step) => {
        if (step.kind !== "report" || !step.percentage) return;
        bar.report({ increment: step.percentage - shown });
        shown = step.percentage;
      });
      await Promise.allSettled([answer]);
      listener?.dispose();
    });
  }

  async sendSettings(): Promise<void> {
    const client = await this.client;
    if (!client?.isRunning()) return;
    const settings = { ctxls: serverSettings() };
    await client.sendNotification(DidChangeConfigurationNotification.type, { settings });
  }

  private async send<Result>(method: string, parameters: object): Promise<Result> {
    const client = await this.startOnce();
    if (!client) throw new ServerDownError();
    try {
      return await client.sendRequest<Result>(method, parameters);
    } catch (error) {
      const isLost = error instanceof ResponseError && CONNECTION_LOST.includes(error.code);
      throw isLost ? new ServerDownError() : error;
    }
  }

  private async start(): Promise<LanguageClient | undefined> {
    try {
      const python = await this.interpreter.find();
      const client = createClient(python, this.bundle, this.log);
      client.onNotification("ctxls/status", (status: Status) => this.statusEmitter.fire(status));
      client.onDidChangeState(({ newState }) => {
        if (newState === State.Running)
          this.log.info(`Server: process ${client.serverProcess?.pid ?? 0}`);
        if (newState !== State.Starting) this.setRunning(newState === State.Running);
      });
      await client.start();
      return client;
    } catch (error) {
      this.log.error(messageOf(error));
      this.setRunning(false);
      // The language client reports its own failures.
      if (error instanceof NoInterpreterError) void this.askForInterpreter(error.message);
      return undefined;
    }
  }

  private setRunning(isRunning: boolean): void {
    this.isDown = !isRunning;
    setContextKey("serverDown", !isRunning);
    this.runningEmitter.fire(isRunning);
  }

  private async askForInterpreter(message: string): Promise<void> {
    const choice = await alarm(message, "Open Setting", "Show Log", "Try Again");
    if (choice === "Show Log") this.log.show();
    if (choice === "Try Again") await this.restart();
    if (choice === "Open Setting") {
      await commands.executeCommand("workbench.action.openSettings", "ctxls.python");
    }
  }
}
