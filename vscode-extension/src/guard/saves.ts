import {
  Disposable,
  EventEmitter,
  Memento,
  TextDocument,
  TextDocumentSaveReason,
  Uri,
  workspace,
} from "vscode";
import { inert } from "../inert";
import { mention, messageOf } from "../notifications";
import { Overrides, WriteResult } from "../protocol";
import { ServerDownError } from "../server";
import { isSameUri, openDocumentAt } from "../tabs";
import { RecentStore } from "./recentStore";

/** VS Code queues every other save behind one that waits, so the wait must end. */
const LONGEST_WAIT_MILLISECONDS = 15_000;

export interface Refusal extends Pick<WriteResult, "message" | "canForce" | "error" | "conflict"> {
  status: "refused" | "conflict" | "waiting";
  isServerDown?: boolean;
  /** What the person has already agreed to, so that a second question does not undo the first. */
  overrides: Overrides;
}

export interface Refused {
  uri: Uri;
  refusal: Refusal;
}

type Write = (overrides: Overrides) => Promise<WriteResult>;
type EndOfWait = "typed" | "saveNow" | "timeout";

/** Carries the person's overrides into a file system's write, and its refusal back out. */
export class Saves implements Disposable {
  private readonly requested = new Map<string, Overrides>();
  private readonly automatic = new Set<string>();
  private readonly waits = new Map<string, (end: EndOfWait) => void>();
  private readonly refusals: RecentStore<Refusal>;
  private readonly changeEmitter = new EventEmitter<Uri>();
  private readonly refuseEmitter = new EventEmitter<Refused>();
  private readonly listener = workspace.onWillSaveTextDocument(({ document: { uri }, reason }) => {
    if (reason === TextDocumentSaveReason.Manual) this.automatic.delete(uri.toString());
    else this.automatic.add(uri.toString());
  });

  /** A document's refusal was made, repeated or lifted. */
  readonly onDidChangeRefusal = this.changeEmitter.event;
  /** A save has just failed. */
  readonly onDidRefuse = this.refuseEmitter.event;

  constructor(memento: Memento) {
    this.refusals = new RecentStore(memento, "refusals");
  }

  refusalOf(uri: Uri): Refusal | undefined {
    return this.refusals.get(uri);
  }

  wasAutomatic(uri: Uri): boolean {
    return this.automatic.has(uri.toString());
  }

  isWaiting(uri: Uri): boolean {
    return this.waits.has(uri.toString());
  }

  /** Ends the wait of an automatic save, as if the person had saved. False if none waits. */
  saveNow(uri: Uri): boolean {
    const end = this.waits.get(uri.toString());
    end?.("saveNow");
    return end !== undefined;
  }

  async saveWith(document: TextDocument, overrides: Overrides): Promise<boolean> {
    const { uri } = document;
    const refusal = this.refusalOf(uri);
    const { force, prefer } = overrides.automatic ? {} : (refusal?.overrides ?? {});
    const shown = refusal?.conflict?.token ?? refusal?.overrides.shown;
    this.requested.set(uri.toString(), { force, prefer, shown, ...overrides });
    try {
      return await document.save();
    } finally {
      this.requested.delete(uri.toString());
    }
  }

  /**
   * Gives the next base, or throws, which makes VS Code keep the buffer dirty. It gives nothing if
   * the text was unfinished and typing went on: a buffer that changes during a save stays dirty.
   */
  async submit(uri: Uri, text: string, write: Write): Promise<string | undefined> {
    const overrides = { automatic: this.wasAutomatic(uri), ...this.requested.get(uri.toString()) };
    if (overrides.automatic) this.automatic.add(uri.toString());
    let result = await this.attempt(uri, write, overrides);
    if (result.status === "waiting") {
      this.record(uri, { status: "waiting", message: result.message, overrides });
      const end = await this.waitForTyping(uri, text);
      if (end === "typed") return undefined;
      if (end === "saveNow") {
        overrides.automatic = false;
        result = await this.attempt(uri, write, overrides);
      }
    }
    const { status, base, ...details } = result;
    if (status === "refused" || status === "conflict" || status === "waiting") {
      throw this.refuse(uri, { status, ...details, overrides });
    }
    this.lift(uri);
    mention(result.message);
    return base;
  }

  lift(uri: Uri): void {
    if (!this.refusalOf(uri)) return;
    void this.refusals.delete(uri);
    this.changeEmitter.fire(uri);
  }

  dispose(): void {
    this.listener.dispose();
  }

  private attempt(uri: Uri, write: Write, overrides: Overrides): Promise<WriteResult> {
    return write(overrides).catch((error: unknown) => {
      const isServerDown = error instanceof ServerDownError;
      const message = `Not saved: ${messageOf(error)}`;
      throw this.refuse(uri, { status: "refused", message, isServerDown, overrides });
    });
  }

  private async waitForTyping(uri: Uri, text: string): Promise<EndOfWait> {
    if (openDocumentAt(uri)?.getText() !== text) return "typed";
    const cleanups: Disposable[] = [];
    const end = await new Promise<EndOfWait>((resolve) => {
      const timer = setTimeout(resolve, LONGEST_WAIT_MILLISECONDS, "timeout");
      cleanups.push(
        new Disposable(() => clearTimeout(timer)),
        workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
          if (isSameUri(document.uri, uri) && contentChanges.length > 0) resolve("typed");
        }),
      );
      this.waits.set(uri.toString(), resolve);
      this.changeEmitter.fire(uri);
    });
    this.waits.delete(uri.toString());
    Disposable.from(...cleanups).dispose();
    this.changeEmitter.fire(uri);
    return end;
  }

  private record(uri: Uri, refusal: Refusal): void {
    void this.refusals.set(uri, refusal);
    this.changeEmitter.fire(uri);
  }

  private refuse(uri: Uri, refusal: Refusal): Error {
    this.record(uri, refusal);
    this.refuseEmitter.fire({ uri, refusal });
    return new Error(inert(refusal.message));
  }
}
