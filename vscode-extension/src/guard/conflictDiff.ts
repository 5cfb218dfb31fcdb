import { commands, Disposable, TabInputTextDiff, Uri, ViewColumn, window } from "vscode";
import { registerCommand, reportFailure } from "../notifications";
import { allTabs, editorsOf, isSameUri } from "../tabs";
import { sourceOf, VIEW_SCHEME } from "../uris";
import { isTheirs, theirsUri } from "../workbench/views";
import { Saves } from "./saves";

const TITLE = "Conflict: Theirs ↔ Mine";

/** Compares the editable buffer with a copy that has their version of each clashing passage. */
export function registerConflictDiff(saves: Saves): Disposable {
  async function closeOthers(uri: Uri, kept?: Uri): Promise<void> {
    const stale = allTabs().filter(
      ({ input }) =>
        input instanceof TabInputTextDiff &&
        isSameUri(input.modified, uri) &&
        input.original.scheme === VIEW_SCHEME &&
        isTheirs(input.original) &&
        !(kept && isSameUri(input.original, kept)),
    );
    if (stale.length > 0) await window.tabGroups.close(stale);
  }

  async function show(uri: Uri, takesFocus: boolean): Promise<void> {
    const conflict = saves.refusalOf(uri)?.conflict;
    if (!conflict) return;
    const source = sourceOf(uri);
    const theirs = theirsUri(source ?? uri, conflict.theirs, source !== undefined);
    const placement = takesFocus
      ? { selection: editorsOf(uri)[0]?.selection }
      : { viewColumn: ViewColumn.Beside, preserveFocus: true };
    const options = { ...placement, preview: false };
    await commands.executeCommand("vscode.diff", theirs, uri, TITLE, options);
    await closeOthers(uri, theirs);
  }

  return Disposable.from(
    registerCommand("ctxls.showConflict", (uri: Uri) => show(uri, true)),
    // An automatic save must not move the focus from under the person's typing.
    saves.onDidRefuse(({ uri, refusal }) =>
      show(uri, !refusal.overrides.automatic).catch(reportFailure),
    ),
    saves.onDidChangeRefusal(async (uri) => {
      if (!saves.refusalOf(uri)) await closeOthers(uri).catch(reportFailure);
    }),
  );
}
