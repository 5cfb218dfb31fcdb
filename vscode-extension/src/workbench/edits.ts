import { Disposable, Position, TextEditor, Uri, window } from "vscode";
import { inert } from "../inert";
import { inform, mention, registerCommand } from "../notifications";
import { EDIT_ACTIONS, Edited, Range } from "../protocol";
import { Server } from "../server";
import { putCursor, reveal } from "../tabs";
import { isLiveDocument } from "../uris";
import { count } from "../wording";
import { EditQueue } from "./editQueue";

export function liveEditor(): TextEditor {
  const editor = window.activeTextEditor;
  if (!editor || !isLiveDocument(editor.document))
    throw new Error("Put the cursor in a context first.");
  return editor;
}

const plain = ({ line, character }: Position) => ({ line, character });

export function selectedRange({ selection }: TextEditor): Range {
  return { start: plain(selection.start), end: plain(selection.end) };
}

function conclude(editor: TextEditor, { message, cursor }: Edited): void {
  if (cursor) putCursor(editor, cursor);
  mention(message);
}

/** The commands that have the server change the buffer, each by one undoable edit. */
export function registerEdits(server: Server, queue: EditQueue): Disposable {
  async function edit(action: (typeof EDIT_ACTIONS)[number]): Promise<void> {
    const editor = liveEditor();
    const { document } = editor;
    await queue.runAtCursor(editor, async () => {
      const place = { range: selectedRange(editor), version: document.version };
      const uri = document.uri.toString();
      conclude(editor, await server.execute("ctxls.edit", { uri, action, ...place }));
    });
  }

  async function fixAll(given?: Uri): Promise<void> {
    const { document } = given ? await reveal(given) : liveEditor();
    const request = { uri: document.uri.toString(), unsafe: true };
    void inform((await queue.run(document, () => server.execute("ctxls.fixAll", request))).message);
  }

  async function bringBack(): Promise<void> {
    const editor = liveEditor();
    const uri = editor.document.uri.toString();
    const deleted = await server.request("ctxls/deleted", { uri });
    if (deleted.length === 0) {
      void inform("No turn of the history or the audit log is missing from this context.");
      return;
    }
    const choice = await window.showQuickPick(
      deleted.map(({ id, label, role, about, tokens, source }) => ({
        id,
        label: inert([label, about].filter(Boolean).join(" · ")),
        detail: inert(`${role} · ~${count(tokens)} tokens · ${source}`),
      })),
      { title: "Bring Back a Deleted Turn", matchOnDetail: true },
    );
    if (!choice) return;
    const insert = () => server.execute("ctxls.bringBack", { uri, id: choice.id });
    conclude(editor, await queue.run(editor.document, insert));
  }

  return Disposable.from(
    ...EDIT_ACTIONS.map((action) => registerCommand(`ctxls.edit.${action}`, () => edit(action))),
    registerCommand("ctxls.fixAllProblems", fixAll),
    registerCommand("ctxls.bringBackTurn", bringBack),
  );
}
