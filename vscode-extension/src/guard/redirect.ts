import {
  commands,
  Disposable,
  languages,
  Tab,
  TabInputText,
  TextDocument,
  Uri,
  window,
  workspace,
} from "vscode";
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
  const uri = plain.uri.with({ scheme: GUARDED_SCHEME });
  const { viewColumn } = group;
  const placement = {
    viewColumn,
    preview: isPreview,
    preserveFocus: !group.isActive,
    selection: window.visibleTextEditors.find(
      (editor) => editor.viewColumn === viewColumn && isSameUri(editor.document.uri, plain.uri),
    )?.selection,
  };
  // A Tab goes stale whenever its group changes, so it is looked up again after each wait.
  const closeCleanTabs = (of: Uri) =>
    window.tabGroups.close(
      textTabsOf(of).filter((tab) => tab.group.viewColumn === viewColumn && !tab.isDirty),
      true,
    );
  try {
    // This covers the plain tab at once, so nothing is typed there while the server starts.
    await commands.executeCommand("vscode.open", uri, placement);
    const guarded = await workspace.openTextDocument(uri);
    if (guarded.languageId !== plain.languageId) {
      await languages.setTextDocumentLanguage(guarded, plain.languageId);
    }
  } catch (error) {
    await window.showTextDocument(plain.uri, placement);
    await closeCleanTabs(uri);
    throw error;
  }
  await closeCleanTabs(plain.uri);
}

/** Replaces a live file's `file:` tab by a guarded one as soon as it comes to the front. */
export function registerRedirect(server: Server): Disposable {
  /** Files that stay unguarded while this server runs, the person having been told why. */
  const unreadable = new Set<string>();
  const warned = new WeakSet<TextDocument>();
  let queue = Promise.resolve();

  async function sweep(): Promise<void> {
    if (!isGuardOn() || server.isDown) return;
    for (const tab of allTabs().filter(({ isActive }) => isActive)) {
      const document = unguardedDocumentIn(tab);
      if (!document || unreadable.has(document.fileName)) continue;
      if (!tab.isDirty) {
        await redirect(tab, document).catch((error: unknown) => {
          if (server.isDown) return;
          unreadable.add(document.fileName);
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

  schedule();
  return Disposable.from(
    server.onDidChangeRunning(() => {
      unreadable.clear();
      schedule();
    }),
    window.tabGroups.onDidChangeTabs(schedule),
    workspace.onDidOpenTextDocument(schedule),
    workspace.onDidChangeConfiguration(schedule),
  );
}
