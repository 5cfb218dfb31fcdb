import { Disposable, Range, TextDocument, workspace, WorkspaceEdit } from "vscode";
import { Server } from "../server";
import { Statuses } from "../statuses";
import { isDirty } from "../tabs";
import { GUARDED_SCHEME, SLOT_SCHEME, sourceOf } from "../uris";
import { SlotFileSystem } from "./slotFileSystem";

/**
 * Takes what was purged out of the editor too. An extension cannot clear the undo stack, so a text
 * that Undo brings back is erased again, before VS Code backs the buffer up.
 */
export function registerPurges(
  server: Server,
  statuses: Statuses,
  slots: SlotFileSystem,
  refreshViews: () => void,
): Disposable {
  async function eraseFromSlot(document: TextDocument, live: string): Promise<void> {
    const [{ version }, text] = [document, document.getText()];
    const erased = await server.request("ctxls/eraseText", { uri: live, text });
    if (erased === text || document.version !== version) return;
    const edit = new WorkspaceEdit();
    edit.replace(document.uri, new Range(0, 0, document.lineCount, 0), erased);
    await workspace.applyEdit(edit);
  }

  /** A change that overtakes the erasure makes it fail, so it is then made again. */
  async function erase(document: TextDocument): Promise<void> {
    const live = sourceOf(document.uri) ?? document.uri;
    if (!statuses.of(live)?.purges) return;
    for (let version; version !== document.version && !document.isClosed;) {
      ({ version } = document);
      const uri = live.toString();
      if (document.uri.scheme === SLOT_SCHEME) await eraseFromSlot(document, uri);
      else await server.execute("ctxls.erase", { uri });
    }
  }

  const isGuarded = ({ uri }: TextDocument) => [GUARDED_SCHEME, SLOT_SCHEME].includes(uri.scheme);
  // The status bar says when the server is down, and nothing is saved meanwhile.
  const tryToErase = (document: TextDocument) => void erase(document).catch(() => undefined);

  return Disposable.from(
    statuses.onDidChange(({ status, previous }) => {
      if (status.purges === (previous?.purges ?? 0)) return;
      refreshViews();
      for (const document of workspace.textDocuments.filter(isGuarded)) {
        if (isDirty(document.uri)) tryToErase(document);
        else if (document.uri.scheme === SLOT_SCHEME) slots.touch(document.uri);
      }
    }),
    workspace.onDidChangeTextDocument(({ document, reason }) => {
      if (reason !== undefined && isGuarded(document)) tryToErase(document);
    }),
  );
}
