import { TextDocument, TextEditor } from "vscode";
import { Follower } from "../guard/follower";
import { caughtUp } from "../tabs";

const MOST_ATTEMPTS = 3;

function selectedLines({ document, selection: { start, end } }: TextEditor): string {
  return `${document.lineAt(start).text}\n${document.lineAt(end).text}`;
}

/** Runs a buffer's commands one after another, each on the text that the one before it left. */
export class EditQueue {
  private readonly tails = new WeakMap<TextDocument, Promise<unknown>>();

  constructor(private readonly follower: Follower) {}

  /** `work` is run again if the agent's turns arrived in the buffer and made it fail. */
  run<Result>(document: TextDocument, work: () => Promise<Result>): Promise<Result> {
    const before = this.tails.get(document) ?? Promise.resolve();
    const result = before.then(() =>
      this.follower.holding(document.uri, () => this.attempt(document, work)),
    );
    this.tails.set(
      document,
      result.catch(() => undefined),
    );
    return result;
  }

  /** For work that reads the selection, which must be on the same text at each attempt. */
  runAtCursor(editor: TextEditor, work: () => Promise<void>): Promise<void> {
    let chosen: string | undefined;
    return this.run(editor.document, () => {
      chosen ??= selectedLines(editor);
      if (selectedLines(editor) !== chosen)
        throw new Error("The agent changed that turn meanwhile, so nothing was done.");
      return work();
    });
  }

  private async attempt<Result>(document: TextDocument, work: () => Promise<Result>) {
    for (let attempt = 1; ; attempt += 1) {
      await cursorsSettled(document);
      const [{ version }, editCount] = [document, this.follower.editCountOf(document)];
      try {
        return await work();
      } catch (error) {
        const wasReloaded =
          document.version !== version && this.follower.editCountOf(document) === editCount;
        if (!wasReloaded || attempt === MOST_ATTEMPTS) throw error;
      }
    }
  }
}

/** After a reload or a move, the cursor is in the wrong place until the window has put it back. */
async function cursorsSettled(document: TextDocument): Promise<void> {
  for (let version; version !== document.version;) {
    ({ version } = document);
    await caughtUp();
  }
}
