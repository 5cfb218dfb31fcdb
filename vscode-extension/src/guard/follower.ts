import { Disposable, Position, Selection, TextDocumentChangeReason, TextEditor, Uri } from "vscode";
import { LineChange } from "../protocol";
import { editorsOf } from "../tabs";
import { Bases, BufferChange } from "./bases";

/** A reload moves the cursor for a moment, and a key pressed just then would land elsewhere. */
const AFTER_TYPING_MILLISECONDS = 1500;
/** A reload is itself an undo step, so one that came at once would block the way further back. */
const AFTER_UNDO_MILLISECONDS = 15_000;

interface Cursors {
  version: number;
  lines: LineChange[];
  selections: [TextEditor, readonly Selection[]][];
}

/** Lines that are inserted at a position go after it. */
function carried(position: Position, changes: LineChange[]): Position {
  let growth = 0;
  for (const [oldStart, oldEnd, newStart, newEnd] of changes) {
    if (position.line < oldStart) break;
    if (position.line < oldEnd) {
      const line = Math.min(newStart + position.line - oldStart, Math.max(newEnd - 1, newStart));
      return position.with(line);
    }
    growth = newEnd - oldEnd;
  }
  return position.translate(growth);
}

/** Decides when a clean buffer takes the file's new text, and keeps the cursor in its place. */
export class Follower implements Disposable {
  private readonly busyUntil = new Map<string, number>();
  private readonly timers = new Map<string, NodeJS.Timeout>();
  private readonly cursors = new Map<string, Cursors>();
  private readonly listener: Disposable;

  constructor(
    bases: Bases,
    private readonly reload: (uri: Uri) => void,
  ) {
    this.listener = bases.onDidChangeBuffer((change) => this.changed(change));
  }

  /** Reloads as soon as the person pauses. */
  follow(uri: Uri): void {
    const key = uri.toString();
    clearTimeout(this.timers.get(key));
    this.timers.delete(key);
    const wait = (this.busyUntil.get(key) ?? 0) - Date.now();
    if (wait <= 0) this.reload(uri);
    else
      this.timers.set(
        key,
        setTimeout(() => this.follow(uri), wait),
      );
  }

  followNow(uri: Uri): void {
    this.busyUntil.delete(uri.toString());
    this.follow(uri);
  }

  /** Notes where the cursors are, since the text that was just read may replace the buffer's. */
  expect(uri: Uri, changes: { version: number; lines: LineChange[] }): void {
    const selections = editorsOf(uri).map((editor): Cursors["selections"][number] => [
      editor,
      editor.selections,
    ]);
    this.cursors.set(uri.toString(), { ...changes, selections });
  }

  dispose(): void {
    this.listener.dispose();
    this.timers.forEach(clearTimeout);
  }

  private changed(change: BufferChange): void {
    const { uri } = change.document;
    if (change.isReload) {
      this.restoreCursors(change);
      return;
    }
    const isUndo = change.reason === TextDocumentChangeReason.Undo;
    const pause = isUndo ? AFTER_UNDO_MILLISECONDS : AFTER_TYPING_MILLISECONDS;
    this.busyUntil.set(uri.toString(), Date.now() + pause);
    if (this.timers.has(uri.toString())) this.follow(uri);
  }

  /** VS Code replaces all from the first changed line to the last, and moves a cursor to the end. */
  private restoreCursors({ document, contentChanges }: BufferChange): void {
    const cursors = this.cursors.get(document.uri.toString());
    if (cursors?.version !== document.version - 1) return;
    const isReplaced = (selection: Selection) =>
      contentChanges.some(({ range }) => range.intersection(selection));
    for (const [editor, selections] of cursors.selections) {
      if (!selections.some(isReplaced)) continue;
      editor.selections = selections.map(
        ({ anchor, active }) =>
          new Selection(carried(anchor, cursors.lines), carried(active, cursors.lines)),
      );
    }
  }
}
