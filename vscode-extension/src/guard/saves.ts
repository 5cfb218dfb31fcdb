import { EventEmitter, TextDocument, Uri } from "vscode";
import { withCommandLinks } from "../inert";
import { mention, messageOf } from "../notifications";
import { Overrides, WriteResult } from "../protocol";
import { ServerDownError } from "../server";

export interface Refusal {
  status: "refused" | "conflict";
  message: string;
  /** What the person has already agreed to, so that a second question does not undo the first. */
  overrides: Overrides;
}

const REMEDIES = {
  refused: { "Save Anyway…": "ctxls.saveAnyway" },
  conflict: { "Keep Mine": "ctxls.keepMine", "Keep Theirs": "ctxls.keepTheirs" },
  serverDown: { "Restart Server": "ctxls.restartServer" },
};

/** Carries the person's overrides into a file system's write, and its refusal back out. */
export class Saves {
  private readonly requested = new Map<string, Overrides>();
  private readonly refusals = new Map<string, Refusal>();
  /** VS Code cuts a notification at 1,000 characters, so a link names its document by number. */
  private readonly linked: string[] = [];
  private readonly emitter = new EventEmitter<Uri>();

  /** A document's refusal was made, repeated or lifted. */
  readonly onDidChangeRefusal = this.emitter.event;

  refusalOf(uri: Uri): Refusal | undefined {
    return this.refusals.get(uri.toString());
  }

  linkedUri(number: number): Uri {
    return Uri.parse(this.linked[number - 1] ?? "", true);
  }

  async saveWith(document: TextDocument, overrides: Overrides): Promise<boolean> {
    const { uri } = document;
    this.requested.set(uri.toString(), { ...this.refusalOf(uri)?.overrides, ...overrides });
    try {
      return await document.save();
    } finally {
      this.requested.delete(uri.toString());
    }
  }

  /** Gives the next base, or throws, which makes VS Code keep the buffer dirty and say why. */
  async submit(uri: Uri, write: (overrides: Overrides) => Promise<WriteResult>): Promise<string> {
    const overrides = this.requested.get(uri.toString()) ?? {};
    const { status, message, base } = await write(overrides).catch((error: unknown) => {
      const refusal: Refusal = { status: "refused", message: messageOf(error), overrides };
      throw this.refuse(uri, refusal, error instanceof ServerDownError ? REMEDIES.serverDown : {});
    });
    if (status === "refused" || status === "conflict") {
      throw this.refuse(uri, { status, message, overrides }, REMEDIES[status]);
    }
    this.lift(uri);
    mention(message);
    return base;
  }

  lift(uri: Uri): void {
    if (this.refusals.delete(uri.toString())) this.emitter.fire(uri);
  }

  private refuse(uri: Uri, refusal: Refusal, remedies: Record<string, string>): Error {
    this.refusals.set(uri.toString(), refusal);
    this.emitter.fire(uri);
    const number = this.linked.indexOf(uri.toString()) + 1 || this.linked.push(uri.toString());
    return new Error(withCommandLinks(refusal.message, remedies, number));
  }
}
