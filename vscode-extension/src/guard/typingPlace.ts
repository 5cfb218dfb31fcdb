/**
 * Where the person is typing, which an automatic save leaves out.
 *
 * VS Code does not tell extensions when the focus leaves an editor for a terminal or a view. But
 * it cancels a request for parameter hints at that moment, so one is kept open during the typing.
 */

import {
  CancellationToken,
  commands,
  Disposable,
  EventEmitter,
  languages,
  TextDocument,
  TextEditorSelectionChangeKind,
  Uri,
  window,
  workspace,
} from "vscode";
import { Position } from "../protocol";
import { caughtUp, isSameUri } from "../tabs";
import { GUARDED_SCHEME, SLOT_SCHEME } from "../uris";

const SCHEMES = [GUARDED_SCHEME, SLOT_SCHEME];

export class Typing implements Disposable {
  private document: TextDocument | undefined;
  private lines = "";
  private openRequest: CancellationToken | undefined;
  private clickCount = 0;
  private readonly emitter = new EventEmitter<Uri>();
  private readonly listeners = Disposable.from(
    languages.registerSignatureHelpProvider(
      SCHEMES.map((scheme) => ({ scheme })),
      { provideSignatureHelp: (_document, _position, token) => this.keepOpen(token) },
    ),
    workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
      if (contentChanges.length > 0) this.changed(document);
    }),
    window.onDidChangeTextEditorSelection(({ kind }) => {
      if (kind === TextEditorSelectionChangeKind.Mouse) this.clickCount += 1;
      this.noticeMove();
    }),
    window.onDidChangeActiveTextEditor((editor) => {
      if (editor?.document !== this.document) this.end();
    }),
    window.onDidChangeWindowState(({ focused }) => {
      if (!focused) this.end();
    }),
  );

  /** A cursor has gone to another line, or the focus has left. */
  readonly onDidMove = this.emitter.event;

  cursorsIn(uri: Uri): Position[] {
    if (!this.document || !isSameUri(this.document.uri, uri)) return [];
    const selections = window.activeTextEditor?.selections ?? [];
    return selections.map(({ active: { line, character } }) => ({ line, character }));
  }

  dispose(): void {
    this.listeners.dispose();
  }

  private changed(document: TextDocument): void {
    if (!SCHEMES.includes(document.uri.scheme)) return;
    if (document !== window.activeTextEditor?.document) return;
    if (workspace.getConfiguration("files", document).get("autoSave") !== "afterDelay") return;
    const isWatched = this.document === document && this.openRequest;
    this.document = document;
    if (!isWatched) watchFocus();
  }

  private noticeMove(): void {
    if (!this.document) return;
    const before = this.lines;
    this.lines = JSON.stringify(this.cursorsIn(this.document.uri).map(({ line }) => line));
    if (this.lines !== before) this.emitter.fire(this.document.uri);
  }

  /** A key replaces the request by a new one, and a click in the text cancels it too. */
  private async keepOpen(token: CancellationToken): Promise<undefined> {
    const { clickCount } = this;
    this.openRequest = token;
    await new Promise((resolve) => token.onCancellationRequested(resolve));
    await caughtUp();
    if (this.openRequest !== token) return;
    this.openRequest = undefined;
    if (this.clickCount === clickCount) this.end();
    else if (this.document) watchFocus();
  }

  private end(): void {
    const { document } = this;
    this.document = undefined;
    if (document) this.emitter.fire(document.uri);
  }
}

function watchFocus(): void {
  void commands.executeCommand("editor.action.triggerParameterHints");
}
