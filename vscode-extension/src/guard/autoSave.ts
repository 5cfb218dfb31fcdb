import { DiagnosticSeverity, Disposable, languages, TextDocument, workspace } from "vscode";
import { Server } from "../server";
import { Statuses } from "../statuses";
import { Throttle } from "../throttle";
import { sourceOf } from "../uris";
import { Saves } from "./saves";

const RETRY_MILLISECONDS = 1000;

/**
 * After a refusal VS Code suspends auto-save until a save succeeds. This makes that save, once
 * the errors are gone and something has changed that could alter the answer.
 */
export function registerAutoSave(server: Server, statuses: Statuses, saves: Saves): Disposable {
  const lastTriedIn = new WeakMap<TextDocument, string>();

  function circumstances({ uri, version }: TextDocument): string {
    return JSON.stringify([version, server.isDown, statuses.of(sourceOf(uri) ?? uri)?.version]);
  }

  function deservesRetry(document: TextDocument): boolean {
    return (
      !server.isDown &&
      saves.refusalOf(document.uri)?.status === "refused" &&
      workspace.getConfiguration("files", document).get("autoSave") !== "off" &&
      lastTriedIn.get(document) !== circumstances(document) &&
      languages
        .getDiagnostics(document.uri)
        .every(({ severity }) => severity !== DiagnosticSeverity.Error)
    );
  }

  const retry = new Throttle(RETRY_MILLISECONDS, () => {
    for (const document of workspace.textDocuments.filter(deservesRetry)) void document.save();
  });

  return Disposable.from(
    retry,
    workspace.onWillSaveTextDocument(({ document }) => {
      lastTriedIn.set(document, circumstances(document));
    }),
    saves.onDidChangeRefusal(() => retry.request()),
    workspace.onDidChangeTextDocument(() => retry.request()),
    languages.onDidChangeDiagnostics(() => retry.request()),
    statuses.onDidChange(() => retry.request()),
  );
}
