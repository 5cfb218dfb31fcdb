import { Disposable, window } from "vscode";
import { inform, registerCommand } from "../notifications";
import { Redaction } from "../protocol";
import { Server } from "../server";
import { sourceOf } from "../uris";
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

export function registerRedaction(server: Server): Disposable {
  async function redact(redaction: Redaction): Promise<void> {
    const question = `Redact ${redaction.secrets ? "every credential" : "this text"} everywhere?`;
    const options = { modal: true, detail: DETAIL };
    const choice = await window.showWarningMessage(question, options, REDACT, PURGE);
    if (!choice) return;
    const purge = choice === PURGE;
    void inform((await server.execute("ctxls.redact", { ...redaction, purge })).message);
  }

  return Disposable.from(
    registerCommand("ctxls.redactSecret", redact),
    registerCommand("ctxls.redactSelection", () => redact(selected())),
  );
}
