import { stat } from "node:fs/promises";
import { commands, Disposable, window } from "vscode";
import { alarm } from "../notifications";
import { uriOfTab } from "../tabs";
import { looksLive } from "../uris";

/** VS Code gives extensions no document of more characters than this. */
const LARGEST_SHARED = 50 * 1024 * 1024;
const WARNING =
  "This context is over 50 MB, so VS Code hides it from ctxls, and a save could not be guarded. " +
  "It is read-only here. Shrink it in a terminal with ctxls trim or ctxls cut, then open it again.";

/** Makes a live file read-only if it is too large for the guard to see. */
export function registerOversized(): Disposable {
  const handled = new Set<string>();
  const activeUri = () => {
    const tab = window.tabGroups.activeTabGroup.activeTab;
    return tab && uriOfTab(tab);
  };

  async function check(): Promise<void> {
    const uri = activeUri();
    if (!uri || !looksLive(uri)) return;
    const { size } = await stat(uri.fsPath).catch(() => ({ size: 0 }));
    const isOversized = size > LARGEST_SHARED;
    const key = uri.toString();
    if (isOversized === handled.has(key) || activeUri()?.toString() !== key) return;
    // A file can have more bytes than characters, or have grown since it was opened.
    if (isOversized && window.activeTextEditor?.document.uri.toString() === key) return;
    if (isOversized) {
      handled.add(key);
      await commands.executeCommand("workbench.action.files.setActiveEditorReadonlyInSession");
      void alarm(WARNING);
    } else {
      handled.delete(key);
      await commands.executeCommand("workbench.action.files.resetActiveEditorReadonlyInSession");
    }
  }

  void check();
  return Disposable.from(
    window.tabGroups.onDidChangeTabs(check),
    window.tabGroups.onDidChangeTabGroups(check),
  );
}
