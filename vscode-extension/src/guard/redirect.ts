import { Disposable, languages, Tab, TabInputText, TextDocument, window, workspace } from "vscode";
import { reportFailure, warn } from "../notifications";
import { Server } from "../server";
import { isGuardOn } from "../settings";
import { allTabs, isSameUri, openDocumentAt, textTabsOf } from "../tabs";
import { GUARDED_SCHEME, isLiveDocument } from "../uris";

const TYPED_TOO_EARLY =
  "This context was edited before its save guard took over, so a plain save could lose the " +
  "agent's turns. Use Validate and Save, or revert the file to guard it.";

function unguardedDocumentIn({ input }: Tab): TextDocument | undefined {
  const document = input instanceof TabInputText ? openDocumentAt(input.uri) : undefined;
  return document?.uri.scheme === "file" && isLiveDocument(document) ? document : undefined;
}

async function redirect({ group, isPreview }: Tab, plain: TextDocument): Promise<void> {
  const guarded = await workspace.openTextDocument(plain.uri.with({ scheme: GUARDED_SCHEME }));
  if (guarded.languageId !== plain.languageId) {
    await languages.setTextDocumentLanguage(guarded, plain.languageId);
  }
  const { viewColumn } = group;
  // A Tab goes stale whenever its group changes, so it is looked up again after each wait.
  const cleanTabs = () =>
    textTabsOf(plain.uri).filter((tab) => tab.group.viewColumn === viewColumn && !tab.isDirty);
  if (!cleanTabs().some((tab) => tab.isActive)) return;
  const selection = window.visibleTextEditors.find(
    (editor) => editor.viewColumn === viewColumn && isSameUri(editor.document.uri, plain.uri),
  )?.selection;
  const preserveFocus = window.tabGroups.activeTabGroup.viewColumn !== viewColumn;
  await window.showTextDocument(guarded, {
    viewColumn,
    selection,
    preserveFocus,
    preview: isPreview,
  });
  await window.tabGroups.close(cleanTabs(), true);
}

/** Replaces a live file's `file:` tab by a guarded one as soon as it comes to the front. */
export function registerRedirect(server: Server): Disposable {
  /** Documents that stay as they are, the person having been told why. */
  const unreadable = new WeakSet<TextDocument>();
  const warned = new WeakSet<TextDocument>();
  let queue = Promise.resolve();

  async function sweep(): Promise<void> {
    if (!isGuardOn() || !server.isRunning) return;
    for (const tab of allTabs().filter(({ isActive }) => isActive)) {
      const document = unguardedDocumentIn(tab);
      if (!document || unreadable.has(document)) continue;
      if (!tab.isDirty) {
        await redirect(tab, document).catch((error: unknown) => {
          unreadable.add(document);
          reportFailure(error);
        });
      } else if (!warned.has(document)) {
        warned.add(document);
        void warn(TYPED_TOO_EARLY);
      }
    }
  }

  function schedule(): void {
    queue = queue.then(sweep);
  }

  return Disposable.from(
    server.onDidChangeRunning(schedule),
    window.tabGroups.onDidChangeTabs(schedule),
    workspace.onDidOpenTextDocument(schedule),
    workspace.onDidChangeConfiguration(schedule),
  );
}
