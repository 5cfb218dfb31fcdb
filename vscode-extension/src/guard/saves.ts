import { isDeepStrictEqual } from "node:util";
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
import { Overrides, Position, WriteResult } from "../protocol";
import { ServerDownError } from "../server";
import { isSameUri, openDocumentAt } from "../tabs";
import { RecentStore } from "./recentStore";
import { Typing } from "./typingPlace";

/** VS Code queues every other save behind one that waits, so the wait must end. */
const LONGEST_WAIT_MILLISECONDS = 15_000;

export interface Refusal extends Pick<
  WriteResult,
  "message" | "typed" | "canForce" | "error" | "conflict"
> {
  status: "refused" | "conflict" | "waiting";
  isServerDown?: boolean;
  /** What the person has already agreed to, so that a second question does not undo the first. */
  overrides: Overrides;
}

export interface Refused {
  uri: Uri;
  refusal: Refusal;
}

type Write = (overrides: Overrides, cursors: Position[]) => Promise<WriteResult>;

export function isWritten(status: WriteResult["status"]) {
  return status === "saved" || status === "merged" || status === "unchanged";
}

/** Carries the person's overrides into a file system's write, and its refusal back out. */
export class Saves implements Disposable {
  private readonly requested = new Map<string, Overrides>();
  private readonly automatic = new Set<string>();
  private readonly waits = new Map<string, () => void>();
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

  constructor(
    memento: Memento,
    private readonly typing: Typing,
  ) {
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

  /** As the person's own Save, also if an automatic one is under way, which VS Code would join. */
  async save(document: TextDocument, overrides: Overrides = {}): Promise<boolean> {
    const key = document.uri.toString();
    if (overrides.automatic && this.requested.has(key)) return false;
    const request = { automatic: false, ...overrides };
    this.requested.set(key, request);
    this.waits.get(key)?.();
    try {
      return await document.save();
    } finally {
      if (this.requested.get(key) === request) this.requested.delete(key);
    }
  }

  /** Saves with an answer to the last refusal, and with the answers that came before it. */
  saveWith(document: TextDocument, overrides: Overrides): Promise<boolean> {
    const refusal = this.refusalOf(document.uri);
    const { force, prefer } = overrides.automatic ? {} : (refusal?.overrides ?? {});
    const shown = refusal?.conflict?.token ?? refusal?.overrides.shown;
    return this.save(document, { force, prefer, shown, ...overrides });
  }

  /**
   * Throws if the text was not saved, which makes VS Code keep the buffer dirty. An automatic save
   * that typing overtakes just ends: a buffer that changes during a save stays dirty.
   */
  async submit(uri: Uri, text: string, write: Write): Promise<void> {
    const deadline = Date.now() + LONGEST_WAIT_MILLISECONDS;
    const hasChanged = () => (openDocumentAt(uri)?.getText().toWellFormed() ?? text) !== text;
    for (;;) {
      const { overrides, cursors } = this.circumstancesOf(uri);
      if (overrides.automatic && hasChanged()) return;
      const { status, ...details } = await this.attempt(uri, write, overrides, cursors);
      if (isWritten(status)) {
        this.lift(uri);
        mention(details.message);
        return;
      }
      const refusal = { status, ...details, overrides };
      if (status !== "waiting") throw this.refuse(uri, refusal);
      this.record(uri, refusal);
      const isAsBefore = () =>
        !hasChanged() && isDeepStrictEqual(this.circumstancesOf(uri), { overrides, cursors });
      if (isAsBefore()) await this.wait(uri, deadline);
      if (Date.now() >= deadline && isAsBefore()) throw this.refuse(uri, refusal);
    }
  }

  lift(uri: Uri): void {
    if (!this.refusalOf(uri)) return;
    void this.refusals.delete(uri);
    this.changeEmitter.fire(uri);
  }

  dispose(): void {
    this.listener.dispose();
  }

  private circumstancesOf(uri: Uri): { overrides: Overrides; cursors: Position[] } {
    const overrides = { automatic: this.wasAutomatic(uri), ...this.requested.get(uri.toString()) };
    if (overrides.automatic) this.automatic.add(uri.toString());
    else this.automatic.delete(uri.toString());
    return { overrides, cursors: overrides.automatic ? this.typing.cursorsIn(uri) : [] };
  }

  private attempt(uri: Uri, write: Write, overrides: Overrides, cursors: Position[]) {
    return write(overrides, cursors).catch((error: unknown) => {
      const isServerDown = error instanceof ServerDownError;
      const message = `Not saved: ${messageOf(error)}`;
      throw this.refuse(uri, { status: "refused", message, isServerDown, overrides });
    });
  }

  /** Until the person types, moves on or saves. */
  private async wait(uri: Uri, deadline: number): Promise<void> {
    const cleanups: Disposable[] = [];
    await new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, deadline - Date.now());
      cleanups.push(
        new Disposable(() => clearTimeout(timer)),
        workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
          if (isSameUri(document.uri, uri) && contentChanges.length > 0) resolve();
        }),
        this.typing.onDidMove(() => resolve()),
      );
      this.waits.set(uri.toString(), resolve);
      this.changeEmitter.fire(uri);
    });
    this.waits.delete(uri.toString());
    Disposable.from(...cleanups).dispose();
    this.changeEmitter.fire(uri);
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
