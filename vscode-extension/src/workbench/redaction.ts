import { Disposable, Range, TextDocument, Uri, window } from "vscode";
import { inform, registerCommand } from "../notifications";
import { Redaction } from "../protocol";
import { Server } from "../server";
import { openDocumentAt } from "../tabs";
import { sourceOf } from "../uris";
import { EditQueue } from "./editQueue";
import { liveEditor, selectedRange } from "./edits";

const REDACT = "Redact";
const PURGE = "Redact and Purge";
const DETAIL =
  "No later request will hold it, whatever is restored, and this cannot be undone. " +
  "Purging also erases it from the revisions, the audit log and moved outputs.";

function selected(): Redaction {
  const editor = window.activeTextEditor;
  if (!editor || editor.selection.isEmpty) throw new Error("Select the text to redact first.");
  const { document, selection } = editor;
  const source = sourceOf(document.uri);
  if (source) return { uri: source.toString(), text: document.getText(selection) };
  const range = selectedRange(liveEditor());
  return { uri: document.uri.toString(), version: document.version, range };
}

function textIn(document: TextDocument, range: Redaction["range"]): string | undefined {
  if (!range) return undefined;
  const { start, end } = range;
  return document.getText(new Range(start.line, start.character, end.line, end.character));
}

export function registerRedaction(server: Server, queue: EditQueue): Disposable {
  async function redact(redaction: Redaction): Promise<void> {
    const question = `Redact ${redaction.secrets ? "every credential" : "this text"} everywhere?`;
    const document = openDocumentAt(Uri.parse(redaction.uri));
    if (!document) throw new Error("That context is no longer open.");
    const chosen = textIn(document, redaction.range);
    const options = { modal: true, detail: DETAIL };
    const choice = await window.showWarningMessage(question, options, REDACT, PURGE);
    if (!choice) return;
    // The agent may have added turns while the question was open.
    const { message } = await queue.run(document, () => {
      if (textIn(document, redaction.range) !== chosen)
        throw new Error("That text has moved meanwhile. Select it again.");
      const { version } = document;
      return server.execute("ctxls.redact", { ...redaction, version, purge: choice === PURGE });
    });
    void inform(message);
  }

  return Disposable.from(
    registerCommand("ctxls.redactSecret", redact),
    registerCommand("ctxls.redactSelection", () => redact(selected())),
  );
}
