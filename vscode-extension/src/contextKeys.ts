import { commands } from "vscode";

/** The keys that the `when` clauses in package.json read. */
interface ContextKeys {
  hasContext: boolean;
  inLiveFile: boolean;
  canReapply: boolean;
  canWriteBack: boolean;
  isSavedConversation: boolean;
  stuck: boolean;
  editAccepted: boolean;
  flow: "running" | "paused" | undefined;
  refusal: "refused" | "forceable" | "conflict" | undefined;
  autoSaveWaits: boolean;
  listed: boolean;
  serverDown: boolean;
}

export function setContextKey<Key extends keyof ContextKeys>(key: Key, value: ContextKeys[Key]) {
  void commands.executeCommand("setContext", `ctxls.${key}`, value);
}
