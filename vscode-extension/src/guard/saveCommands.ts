import { Disposable, TextDocument, Uri, window, workspace } from "vscode";
import { setContextKey } from "../contextKeys";
import { askWhichToKeep, confirm, inform, mention, registerCommand } from "../notifications";
import { Overrides } from "../protocol";
import { Server } from "../server";
import { isDirty, openDocumentAt, textTabsOf, uriOfTab } from "../tabs";
import { SLOT_SCHEME } from "../uris";
import { Saves } from "./saves";

const RISK =
  "The host may refuse this file: its agent then stops, or discards this edit and earlier ones. " +
  "What the agent wrote meanwhile is still merged.";

/** A title button passes a URI, a link in a notification a number, and the palette nothing. */
type Target = Uri | number | undefined;

export function registerSaveCommands(server: Server, saves: Saves): Disposable {
  function documentOf(target: Target): TextDocument {
    const uri = typeof target === "number" ? saves.linkedUri(target) : target;
    const document = uri ? openDocumentAt(uri) : window.activeTextEditor?.document;
    if (!document) throw new Error("That context is no longer open.");
    return document;
  }

  async function saveUnguardedTab(document: TextDocument, overrides: Overrides): Promise<void> {
    const uri = document.uri.toString();
    const { status, message } = await server.execute("ctxls.save", { uri, ...overrides });
    if (status === "conflict") {
      const prefer = await askWhichToKeep(message);
      if (prefer) await saveUnguardedTab(document, { ...overrides, prefer });
    } else if (status === "refused") {
      throw new Error(message);
    } else {
      // Only a revert would clear the mark, and a revert drops the keys that are typed meanwhile.
      void inform(`${message} This tab is unguarded, so it stays marked as modified.`);
    }
  }

  async function save(document: TextDocument, overrides: Overrides): Promise<void> {
    if (!isDirty(document.uri)) mention("There is nothing to save.");
    else if (document.uri.scheme === "file") await saveUnguardedTab(document, overrides);
    else if (Object.keys(overrides).length > 0) await saves.saveWith(document, overrides);
    else await document.save();
  }

  async function saveAnyway(document: TextDocument): Promise<void> {
    const detail = [saves.refusalOf(document.uri)?.message, RISK].join(" ").trim();
    if (await confirm("Save despite the errors?", detail, "Save Anyway")) {
      await save(document, { force: true });
    }
  }

  async function keepTheirs(document: TextDocument): Promise<void> {
    const { uri } = document;
    await save(document, { prefer: "theirs" });
    // A slot's tab does not follow the file, so it would go on showing the text that was given up.
    if (uri.scheme === SLOT_SCHEME && !saves.refusalOf(uri)) {
      await window.tabGroups.close(textTabsOf(uri).filter((tab) => !tab.isDirty));
    }
  }

  function updateContextKey(): void {
    const uri = window.activeTextEditor?.document.uri;
    setContextKey("refusal", uri && saves.refusalOf(uri)?.status);
  }

  return Disposable.from(
    registerCommand("ctxls.validateAndSave", (target: Target) => save(documentOf(target), {})),
    registerCommand("ctxls.saveAnyway", (target: Target) => saveAnyway(documentOf(target))),
    registerCommand("ctxls.keepMine", (target: Target) =>
      save(documentOf(target), { prefer: "mine" }),
    ),
    registerCommand("ctxls.keepTheirs", (target: Target) => keepTheirs(documentOf(target))),
    saves.onDidChangeRefusal(updateContextKey),
    window.onDidChangeActiveTextEditor(updateContextKey),
    workspace.onDidCloseTextDocument(({ uri }) => saves.lift(uri)),
    // A revert leaves nothing to refuse.
    window.tabGroups.onDidChangeTabs(({ changed }) => {
      for (const uri of changed.map(uriOfTab)) {
        if (uri && !isDirty(uri)) saves.lift(uri);
      }
    }),
  );
}
