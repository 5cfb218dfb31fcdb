import {
  Disposable,
  Position,
  Selection,
  TextDocument,
  TextDocumentChangeReason,
  TextEditor,
  Uri,
} from "vscode";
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
  selections: { editor: TextEditor; before: readonly Selection[]; places: [Place, Place][] }[];
}

/** A position on a blank line is held by the text above it, and so stays in that turn. */
interface Place {
  position: Position;
  blankLines: number;
}

function placeOf(document: TextDocument, position: Position): Place {
  let { line } = position;
  while (line > 0 && document.lineAt(line).text === "") line -= 1;
  if (line === position.line) return { position, blankLines: 0 };
  return { position: document.lineAt(line).range.end, blankLines: position.line - line };
}

function positionOf(document: TextDocument, place: Place, changes: LineChange[]): Position {
  let position = document.validatePosition(carried(place.position, changes));
  const last = Math.min(position.line + place.blankLines, document.lineCount - 1);
  while (position.line < last && document.lineAt(position.line + 1).text === "")
    position = new Position(position.line + 1, 0);
  return position;
}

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
  private readonly holds = new Set<string>();
  private readonly reloadCounts = new WeakMap<TextDocument, number>();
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
    const wait = this.holds.has(key)
      ? AFTER_TYPING_MILLISECONDS
      : (this.busyUntil.get(key) ?? 0) - Date.now();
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

  /** Starts no reload until `work` is done. One that is under way may still arrive. */
  async holding<Result>(uri: Uri, work: () => Promise<Result>): Promise<Result> {
    this.holds.add(uri.toString());
    try {
      return await work();
    } finally {
      this.holds.delete(uri.toString());
    }
  }

  /** A version that reloads do not count towards. */
  editCountOf(document: TextDocument): number {
    return document.version - (this.reloadCounts.get(document) ?? 0);
  }

  /** Notes where the cursors are, since the text that was just read may replace the buffer's. */
  expect(uri: Uri, changes: { version: number; lines: LineChange[] }): void {
    const selections = editorsOf(uri).map((editor) => ({
      editor,
      before: editor.selections,
      places: editor.selections.map(({ anchor, active }): [Place, Place] => [
        placeOf(editor.document, anchor),
        placeOf(editor.document, active),
      ]),
    }));
    this.cursors.set(uri.toString(), { ...changes, selections });
  }

  dispose(): void {
    this.listener.dispose();
    this.timers.forEach(clearTimeout);
  }

  private changed(change: BufferChange): void {
    const { uri } = change.document;
    if (change.isReload) {
      this.reloadCounts.set(change.document, (this.reloadCounts.get(change.document) ?? 0) + 1);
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
    const moved = (place: Place) => positionOf(document, place, cursors.lines);
    for (const { editor, before, places } of cursors.selections) {
      if (!before.some(isReplaced)) continue;
      editor.selections = places.map(
        ([anchor, active]) => new Selection(moved(anchor), moved(active)),
      );
    }
  }
}
