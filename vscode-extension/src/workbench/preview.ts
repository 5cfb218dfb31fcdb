import {
  commands,
  QuickPickItem,
  QuickPickItemKind,
  Selection,
  TextEditorRevealType,
  Uri,
  window,
} from "vscode";
import { closeDiffs, isSameUri, reveal, textTabsOf } from "../tabs";

export interface Change extends QuickPickItem {
  /** Text by which to find this change in `after`. */
  landmark: string;
}

export interface Preview {
  title: string;
  /** Without it, `after` is shown alone. */
  before?: Uri;
  after: Uri;
  action: QuickPickItem;
  /** A second way to go on. */
  alternative?: QuickPickItem;
  changes?: Change[];
}

export function scrollTo(uri: Uri, landmark: string): void {
  const editor = window.visibleTextEditors.find(({ document }) => isSameUri(document.uri, uri));
  const offset = editor?.document.getText().indexOf(landmark) ?? -1;
  if (!editor || offset < 0) return;
  const position = editor.document.positionAt(offset);
  editor.selection = new Selection(position, position);
  editor.revealRange(editor.selection, TextEditorRevealType.InCenter);
}

/** Asks over a text or a diff. A dialog would keep the person from scrolling it, and a notification fades. */
export async function choose(preview: Preview): Promise<QuickPickItem | undefined> {
  const { title, before, after, action, alternative, changes = [] } = preview;
  const actions = alternative ? [action, alternative] : [action];
  if (before)
    await commands.executeCommand("vscode.diff", before, after, title, { preview: false });
  else await reveal(after);
  if (changes[0]) scrollTo(after, changes[0].landmark);
  const cancel = { label: "$(close) Cancel" };
  const picker = window.createQuickPick<QuickPickItem | Change>();
  picker.title = title;
  picker.placeholder = "Nothing has changed yet. The result is shown below.";
  picker.ignoreFocusOut = true;
  picker.items = [...actions, cancel, { label: "", kind: QuickPickItemKind.Separator }, ...changes];
  picker.onDidChangeActive(([item]) => {
    if (item && "landmark" in item) scrollTo(after, item.landmark);
  });
  const chosen = await new Promise<QuickPickItem | undefined>((resolve) => {
    picker.onDidAccept(() => {
      const [item] = picker.selectedItems;
      if (item === cancel) resolve(undefined);
      else if (item && actions.includes(item)) resolve(item);
    });
    picker.onDidHide(() => resolve(undefined));
    picker.show();
  });
  picker.dispose();
  await (before ? closeDiffs(before, after) : window.tabGroups.close(textTabsOf(after)));
  return chosen;
}

export async function approve(preview: Preview): Promise<boolean> {
  return (await choose(preview)) !== undefined;
}
