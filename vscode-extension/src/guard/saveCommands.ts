import { writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { Disposable, TextDocument, Uri, window, workspace } from "vscode";
import { ActiveContext } from "../activeContext";
import { setContextKey } from "../contextKeys";
import { askWhichToKeep, confirm, inform, mention, registerCommand } from "../notifications";
import { Overrides } from "../protocol";
import { Server } from "../server";
import { isDirty, openDocumentAt, textTabsOf, uriOfTab } from "../tabs";
import { JSON_LANGUAGE, looksLive, SLOT_SCHEME } from "../uris";
import { Saves } from "./saves";

const RISK =
  "The host may refuse this file: its agent then stops, or discards this edit and earlier ones. " +
  "What the agent wrote meanwhile is still merged.";

/** A button passes a URI, and the palette nothing. */
type Target = Uri | undefined;

/** False if the save was refused. The guard has then told the person why. */
export async function saveIfModified(server: Server, saves: Saves, uri: Uri): Promise<boolean> {
  const document = openDocumentAt(uri);
  if (!document || !(document.isDirty || isDirty(uri))) return true;
  if (uri.scheme !== "file") return saves.save(document);
  const { status, message } = await server.execute("ctxls.save", { uri: uri.toString() });
  if (status === "refused" || status === "conflict") throw new Error(message);
  return true;
}

export function registerSaveCommands(
  server: Server,
  saves: Saves,
  active: ActiveContext,
): Disposable {
  function documentOf(target: Target): TextDocument {
    // While the walkthrough or the map is in front, no text editor is active.
    const uri = target ?? window.activeTextEditor?.document.uri ?? active.require();
    const document = openDocumentAt(uri);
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
    else await saves.save(document);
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

  async function saveCopy(document: TextDocument): Promise<void> {
    const folder = workspace.workspaceFolders?.[0]?.uri ?? Uri.file(homedir());
    const name = document.languageId === JSON_LANGUAGE ? "context-draft.json" : "context-draft.txt";
    const target = await window.showSaveDialog({ defaultUri: Uri.joinPath(folder, name) });
    if (!target) return;
    if (looksLive(target)) throw new Error("That is a live context. Choose another name.");
    await writeFile(target.fsPath, document.getText(), { mode: 0o600 });
    mention(`Saved a copy as ${target.fsPath}.`);
  }

  function updateContextKey(): void {
    const uri = window.activeTextEditor?.document.uri;
    const refusal = uri && saves.refusalOf(uri);
    const kind = refusal?.conflict ? "conflict" : refusal?.canForce ? "forceable" : "refused";
    setContextKey("refusal", refusal && kind);
    setContextKey("autoSaveWaits", uri !== undefined && saves.isWaiting(uri));
  }

  updateContextKey();
  return Disposable.from(
    registerCommand("ctxls.validateAndSave", (target: Target) => save(documentOf(target), {})),
    registerCommand("ctxls.saveAnyway", (target: Target) => saveAnyway(documentOf(target))),
    registerCommand("ctxls.keepMine", (target: Target) =>
      save(documentOf(target), { prefer: "mine" }),
    ),
    registerCommand("ctxls.keepTheirs", (target: Target) => keepTheirs(documentOf(target))),
    registerCommand("ctxls.saveCopy", (target: Target) => saveCopy(documentOf(target))),
    saves.onDidChangeRefusal(updateContextKey),
    window.onDidChangeActiveTextEditor(updateContextKey),
    // A revert leaves nothing to refuse, and neither does closing the tab.
    window.tabGroups.onDidChangeTabs(({ changed, closed }) => {
      for (const uri of [...changed, ...closed].map(uriOfTab)) {
        if (uri && !isDirty(uri)) saves.lift(uri);
      }
    }),
  );
}
