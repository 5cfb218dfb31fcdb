import { join } from "node:path";
import { DocumentSymbol, LogOutputChannel, SymbolInformation } from "vscode";
import {
  LanguageClient,
  MessageType,
  Middleware,
  RevealOutputChannelOn,
  ShowMessageNotification,
} from "vscode-languageclient/node";
import { inert } from "./inert";
import { ISOLATED } from "./interpreter";
import { alarm, inform, reportFailure, warn } from "./notifications";
import { deferCodeActions } from "./workbench/codeActions";
import { serverSettings } from "./settings";
import { GUARDED_SCHEME, JSON_LANGUAGE, TEXT_LANGUAGE } from "./uris";

function defuse(symbol: DocumentSymbol | SymbolInformation): void {
  symbol.name = inert(symbol.name);
  if ("children" in symbol) {
    symbol.detail = inert(symbol.detail);
    symbol.children.forEach(defuse);
  }
}

/** Covers the places where VS Code would find icons or links in the server's plain text. */
const inertMiddleware: Middleware = {
  async provideDocumentSymbols(document, token, next) {
    const symbols = await next(document, token);
    symbols?.forEach(defuse);
    return symbols;
  },
  async provideCodeLenses(document, token, next) {
    const lenses = await next(document, token);
    for (const { command } of lenses ?? []) {
      if (command) command.title = inert(command.title);
    }
    return lenses;
  },
  async executeCommand(command, values, next) {
    try {
      return (await next(command, values)) as unknown;
    } catch (error) {
      reportFailure(error);
      return undefined;
    }
  },
};

export function createClient(python: string, bundle: string, log: LogOutputChannel) {
  const client = new LanguageClient(
    "ctxls",
    {
      command: python,
      args: [...ISOLATED, join(bundle, "launch.py"), "serve"],
      options: { cwd: bundle },
    },
    {
      documentSelector: [TEXT_LANGUAGE, JSON_LANGUAGE].flatMap((language) =>
        ["file", GUARDED_SCHEME, "untitled"].map((scheme) => ({ language, scheme })),
      ),
      initializationOptions: serverSettings,
      outputChannel: log,
      revealOutputChannelOn: RevealOutputChannelOn.Never,
      middleware: { ...inertMiddleware, provideCodeActions: deferCodeActions },
    },
  );
  client.onNotification(ShowMessageNotification.type, ({ type, message }) => {
    const show = type === MessageType.Error ? alarm : type === MessageType.Warning ? warn : inform;
    void show(message);
  });
  return client;
}
