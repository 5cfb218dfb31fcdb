import { workspace } from "vscode";

const section = () => workspace.getConfiguration("ctxls");

export const isGuardOn = () => section().get("guard", true);

export const configuredPython = () => section().get("python", "");

export const configuredFit = () => section().get("fit", "").trim();

export function serverSettings() {
  return {
    window: section().get<number | null>("window", null),
    codeLens: section().get("codeLens", true),
    editorCommands: true,
    movesCursor: true,
    taskCommands: true,
    opensArguments: true,
    confirmsRedaction: true,
  };
}
