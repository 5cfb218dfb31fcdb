import {
  commands,
  Tab,
  TabInputText,
  TabInputTextDiff,
  TextDocument,
  Selection,
  TextEditor,
  TextEditorRevealType,
  Uri,
  window,
  workspace,
} from "vscode";
import { Position } from "./protocol";
import { liveUriForPath } from "./uris";

export function isSameUri(one: Uri, other: Uri): boolean {
  return one.toString() === other.toString();
}

export function allTabs(): Tab[] {
  return window.tabGroups.all.flatMap((group) => group.tabs);
}

/** A text tab's document, or the right-hand side of a diff. */
export function uriOfTab({ input }: Tab): Uri | undefined {
  if (input instanceof TabInputTextDiff) return input.modified;
  return input instanceof TabInputText ? input.uri : undefined;
}

export function textTabsOf(uri: Uri): Tab[] {
  return allTabs().filter(
    ({ input }) => input instanceof TabInputText && isSameUri(input.uri, uri),
  );
}

/** A message may be about a plain tab that the guard has since replaced with its own. */
export function presentUri(live: Uri): Uri {
  return textTabsOf(live).length > 0 ? live : liveUriForPath(live.fsPath);
}

export async function closeDiffs(original: Uri, modified: Uri): Promise<void> {
  const diffs = allTabs().filter(
    ({ input }) =>
      input instanceof TabInputTextDiff &&
      isSameUri(input.original, original) &&
      isSameUri(input.modified, modified),
  );
  await window.tabGroups.close(diffs);
}

/** `TextDocument.isDirty` is sometimes wrongly false; the tab is right. */
export function isDirty(uri: Uri): boolean {
  return allTabs().some((tab) => {
    const shown = uriOfTab(tab);
    return tab.isDirty && shown !== undefined && isSameUri(shown, uri);
  });
}

export function openDocumentAt(uri: Uri): TextDocument | undefined {
  return workspace.textDocuments.find((document) => isSameUri(document.uri, uri));
}

/** Shows a document in the group that already has it, not in whichever group is active. */
export function reveal(uri: Uri, preserveFocus = false) {
  const viewColumn = textTabsOf(uri)[0]?.group.viewColumn;
  return window.showTextDocument(uri, { viewColumn, preserveFocus, preview: false });
}

export function editorsOf(uri: Uri): TextEditor[] {
  return window.visibleTextEditors.filter(({ document }) => isSameUri(document.uri, uri));
}

/** Resolves once the window has done what it was asked so far, and its events have arrived. */
export async function caughtUp(): Promise<void> {
  await commands.executeCommand("noop");
}

export function putCursor(editor: TextEditor, { line, character }: Position): void {
  editor.selection = new Selection(line, character, line, character);
  editor.revealRange(editor.selection, TextEditorRevealType.InCenterIfOutsideViewport);
}
