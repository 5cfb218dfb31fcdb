import {
  commands,
  Disposable,
  TextDocumentSaveReason,
  Uri,
  ViewColumn,
  window,
  workspace,
} from "vscode";
import { reportFailure } from "../notifications";
import { closeDiffs, isSameUri } from "../tabs";
import { sourceOf } from "../uris";
import { viewUri } from "../workbench/views";
import { Saves } from "./saves";

const TITLE = "Conflict: Theirs (on disk) ↔ Mine";

/** Shows the file beside the editable buffer for as long as the two conflict. */
export function registerConflictDiff(saves: Saves): Disposable {
  let wasSavedByHand = true;

  async function update(uri: Uri): Promise<void> {
    const source = sourceOf(uri);
    const disk = viewUri(source ?? uri, "disk");
    const refusal = saves.refusalOf(uri);
    if (!refusal) {
      await closeDiffs(disk, uri);
    } else if (refusal.status === "conflict" && source) {
      // A slot has no counterpart to compare with: its unit may be gone or renumbered.
      await window.showTextDocument(disk, { viewColumn: ViewColumn.Beside, preserveFocus: true });
    } else if (refusal.status === "conflict") {
      const editor = window.visibleTextEditors.find(({ document }) => isSameUri(document.uri, uri));
      // An automatic save must not move the focus from under the person's typing.
      const placement = wasSavedByHand
        ? { selection: editor?.selection }
        : { viewColumn: ViewColumn.Beside, preserveFocus: true };
      await commands.executeCommand("vscode.diff", disk, uri, TITLE, {
        ...placement,
        preview: false,
      });
    }
  }

  return Disposable.from(
    workspace.onWillSaveTextDocument(({ reason }) => {
      wasSavedByHand = reason === TextDocumentSaveReason.Manual;
    }),
    saves.onDidChangeRefusal((uri) => update(uri).catch(reportFailure)),
  );
}
