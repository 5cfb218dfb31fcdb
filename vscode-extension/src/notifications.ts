/** Every message reaches the person through here, so that none can carry a live link. */

import { commands, Disposable, window } from "vscode";
import { inert } from "./inert";
import { Overrides } from "./protocol";

const BRIEF_MILLISECONDS = 6000;

export function inform<Choice extends string>(message: string, ...choices: Choice[]) {
  return window.showInformationMessage(inert(message), ...choices);
}

export function warn<Choice extends string>(message: string, ...choices: Choice[]) {
  return window.showWarningMessage(inert(message), ...choices);
}

export function alarm<Choice extends string>(message: string, ...choices: Choice[]) {
  return window.showErrorMessage(inert(message), ...choices);
}

export function mention(message: string): void {
  window.setStatusBarMessage(inert(message), BRIEF_MILLISECONDS);
}

export async function confirm(question: string, detail: string, action: string): Promise<boolean> {
  const options = { modal: true, detail: inert(detail) };
  return (await window.showWarningMessage(inert(question), options, action)) === action;
}

export async function askWhichToKeep(conflict: string): Promise<Overrides["prefer"]> {
  const choice = await alarm(conflict, "Keep Mine", "Keep Theirs");
  return choice && (choice === "Keep Mine" ? "mine" : "theirs");
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function reportFailure(error: unknown): void {
  void alarm(messageOf(error));
}

/** VS Code would show a command's failure itself, links and all. */
export function registerCommand(id: string, run: (...values: never[]) => unknown): Disposable {
  return commands.registerCommand(id, async (...values: never[]) => {
    try {
      await run(...values);
    } catch (error) {
      reportFailure(error);
    }
  });
}
