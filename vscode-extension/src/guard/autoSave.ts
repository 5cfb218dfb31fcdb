import { DiagnosticSeverity, Disposable, languages, TextDocument, workspace } from "vscode";
import { Server } from "../server";
import { Statuses } from "../statuses";
import { openDocumentAt } from "../tabs";
import { Throttle } from "../throttle";
import { sourceOf } from "../uris";
import { Saves } from "./saves";
import { Typing } from "./typingPlace";

const RETRY_MILLISECONDS = 1000;

/**
 * After a refusal VS Code suspends auto-save until a save succeeds. This makes that save, once
 * the error is gone and something has changed that could alter the answer.
 */
export function registerAutoSave(
  server: Server,
  statuses: Statuses,
  saves: Saves,
  typing: Typing,
): Disposable {
  const lastTriedIn = new WeakMap<TextDocument, string>();
  const suspended = new Set<string>();

  function circumstances({ uri, version }: TextDocument): string {
    const isWaiting = saves.refusalOf(uri)?.status === "waiting";
    const surroundings = isWaiting
      ? typing.cursorsIn(uri).map(({ line }) => line)
      : statuses.of(sourceOf(uri) ?? uri)?.version;
    return JSON.stringify([version, server.isDown, surroundings]);
  }

  function deservesRetry(document: TextDocument): boolean {
    const status = saves.refusalOf(document.uri)?.status;
    const errors = languages
      .getDiagnostics(document.uri)
      .filter(({ severity }) => severity === DiagnosticSeverity.Error);
    // An error that the agent's own history has is shown, but refuses no save.
    const reason = saves.refusalOf(document.uri)?.message ?? "";
    return (
      !server.isDown &&
      (status === "refused" || status === "waiting") &&
      suspended.has(document.uri.toString()) &&
      workspace.getConfiguration("files", document).get("autoSave") !== "off" &&
      lastTriedIn.get(document) !== circumstances(document) &&
      !errors.some(({ message }) => reason.includes(message))
    );
  }

  function retryNow(): void {
    for (const document of workspace.textDocuments.filter(deservesRetry)) {
      void saves.saveWith(document, { automatic: true });
    }
  }

  const retry = new Throttle(RETRY_MILLISECONDS, retryNow);

  return Disposable.from(
    retry,
    workspace.onWillSaveTextDocument(({ document }) => {
      lastTriedIn.set(document, circumstances(document));
    }),
    workspace.onDidSaveTextDocument(({ uri }) => suspended.delete(uri.toString())),
    saves.onDidRefuse(({ uri, refusal }) => {
      const document = refusal.status === "waiting" && openDocumentAt(uri);
      if (document) lastTriedIn.set(document, circumstances(document));
      suspended.add(uri.toString());
      retry.request();
    }),
    workspace.onDidChangeTextDocument(() => retry.request()),
    languages.onDidChangeDiagnostics(() => retry.request()),
    statuses.onDidChange(() => retry.request()),
    // The person may be on their way to prompt the agent, so this does not wait for the throttle.
    typing.onDidMove(retryNow),
  );
}
