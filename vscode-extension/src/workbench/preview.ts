import {
  commands,
  QuickPickItem,
  QuickPickItemKind,
  Range,
  TextEditorRevealType,
  Uri,
  window,
} from "vscode";
import { closeDiffs, isSameUri } from "../tabs";

export interface Change extends QuickPickItem {
  /** Text by which to find this change on the diff's right-hand side. */
  landmark: string;
}

export interface Preview {
  title: string;
  before: Uri;
  after: Uri;
  action: QuickPickItem;
  changes?: Change[];
}

function scrollTo(uri: Uri, landmark: string): void {
  const editor = window.visibleTextEditors.find(({ document }) => isSameUri(document.uri, uri));
  const offset = editor?.document.getText().indexOf(landmark) ?? -1;
  if (!editor || offset < 0) return;
  const position = editor.document.positionAt(offset);
  editor.revealRange(new Range(position, position), TextEditorRevealType.InCenter);
}

/** Asks over a diff. A dialog would keep the person from scrolling it, and a notification fades. */
export async function approve({ title, before, after, action, changes = [] }: Preview) {
  await commands.executeCommand("vscode.diff", before, after, title, { preview: false });
  const cancel = { label: "$(close) Cancel" };
  const picker = window.createQuickPick<QuickPickItem | Change>();
  picker.title = title;
  picker.placeholder = "Nothing has changed yet. The diff below shows what will.";
  picker.ignoreFocusOut = true;
  picker.items = [action, cancel, { label: "", kind: QuickPickItemKind.Separator }, ...changes];
  picker.onDidChangeActive(([item]) => {
    if (item && "landmark" in item) scrollTo(after, item.landmark);
  });
  const isApproved = await new Promise<boolean>((resolve) => {
    picker.onDidAccept(() => {
      const [item] = picker.selectedItems;
      if (item === action || item === cancel) resolve(item === action);
    });
    picker.onDidHide(() => resolve(false));
    picker.show();
  });
  picker.dispose();
  await closeDiffs(before, after);
  return isApproved;
}
