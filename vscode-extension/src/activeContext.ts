import { Disposable, EventEmitter, Uri, window, workspace } from "vscode";
import { setContextKey } from "./contextKeys";
import { allTabs, openDocumentAt, uriOfTab } from "./tabs";
import { isLiveDocument, sourceOf } from "./uris";

function liveUriShownBy(uri: Uri | undefined): Uri | undefined {
  if (!uri) return undefined;
  const document = openDocumentAt(uri);
  return document && isLiveDocument(document) ? uri : sourceOf(uri);
}

/**
 * The live file that commands and views are about: the one last looked at, itself or through a
 * slot or a view, for as long as some tab shows it.
 */
export class ActiveContext implements Disposable {
  private readonly emitter = new EventEmitter<void>();
  private readonly listeners = Disposable.from(
    window.onDidChangeActiveTextEditor(() => this.update()),
    window.tabGroups.onDidChangeTabs(() => this.update()),
    workspace.onDidOpenTextDocument(() => this.update()),
    workspace.onDidCloseTextDocument(() => this.update()),
  );

  readonly onDidChange = this.emitter.event;
  uri: Uri | undefined;

  constructor() {
    this.update();
  }

  require(): Uri {
    if (!this.uri) throw new Error("Open a context first, from the Contexts view or the demo.");
    return this.uri;
  }

  dispose(): void {
    this.listeners.dispose();
  }

  private update(): void {
    const focused = window.activeTextEditor?.document;
    setContextKey("inLiveFile", focused !== undefined && isLiveDocument(focused));

    const shown = allTabs().flatMap((tab) => liveUriShownBy(uriOfTab(tab)) ?? []);
    const kept = shown.find((uri) => uri.toString() === this.uri?.toString());
    const next = liveUriShownBy(focused?.uri) ?? kept ?? shown[0];
    // The server reports only on open documents, and a view can outlive its file's own tab.
    for (const uri of shown.filter((each) => !openDocumentAt(each))) {
      workspace.openTextDocument(uri).then(undefined, () => undefined);
    }
    if (next?.toString() === this.uri?.toString()) return;
    this.uri = next;
    setContextKey("hasContext", next !== undefined);
    this.emitter.fire();
  }
}
