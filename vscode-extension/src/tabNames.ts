import { commands, Disposable, Tab, TabInputText, window } from "vscode";
import { inert } from "./inert";
import { Statuses } from "./statuses";
import { allTabs } from "./tabs";
import { GUARDED_SCHEME } from "./uris";

/** Nearly all live files are called the same, so a guarded tab shows its conversation's name. */
export function registerTabNames(statuses: Statuses): Disposable {
  const requested = new WeakMap<Tab, string>();

  function rename(tab: Tab): void {
    const { input, group, isPreview, label } = tab;
    if (!(input instanceof TabInputText) || input.uri.scheme !== GUARDED_SCHEME) return;
    const name = inert(statuses.of(input.uri)?.name ?? label);
    if (name === label || name === requested.get(tab)) return;
    requested.set(tab, name);
    // Opening is the only way to give a tab a label. In the background, it changes nothing else.
    const { viewColumn } = group;
    const placement = { viewColumn, preview: isPreview, preserveFocus: true, background: true };
    void commands.executeCommand("vscode.open", input.uri, placement, name);
  }

  const renameAll = () => allTabs().forEach(rename);
  return Disposable.from(
    statuses.onDidChange(({ status, previous }) => {
      if (status.name !== previous?.name) renameAll();
    }),
    window.tabGroups.onDidChangeTabs(({ opened }) => opened.forEach(rename)),
  );
}
