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

const current = new Map<keyof ContextKeys, unknown>();

/** A busy agent brings several statuses a second, and each call is a message to the window. */
export function setContextKey<Key extends keyof ContextKeys>(key: Key, value: ContextKeys[Key]) {
  if (current.has(key) && current.get(key) === value) return;
  current.set(key, value);
  void commands.executeCommand("setContext", `ctxls.${key}`, value);
}
