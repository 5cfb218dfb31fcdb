/** Every message reaches the person through here, so that none can carry a live link. */

import { commands, Disposable, Event, window } from "vscode";
import { inert } from "./inert";
import { Overrides } from "./protocol";

export const OUT_OF_DATE = "That message was out of date, so nothing was done.";
const BRIEF_MILLISECONDS = 6000;

/** VS Code takes an unanswered toast off the screen within this time, unless it is an error. */
const LONGEST_TOAST_MILLISECONDS = 15_000;

let lastShown = { message: "", time: 0 };
const standingOffers = new Set<Cause>();

function shown(message: string): string {
  lastShown = { message, time: Date.now() };
  return inert(message);
}

export function inform<Choice extends string>(message: string, ...choices: Choice[]) {
  return window.showInformationMessage(shown(message), ...choices);
}

export function warn<Choice extends string>(message: string, ...choices: Choice[]) {
  return window.showWarningMessage(shown(message), ...choices);
}

export function alarm<Choice extends string>(message: string, ...choices: Choice[]) {
  return window.showErrorMessage(shown(message), ...choices);
}

interface Cause {
  stands(): boolean;
  onDidChange: Event<unknown>;
}

/**
 * A message whose buttons do nothing once its cause is gone. VS Code can only hide all toasts at
 * once, so the message then goes too, unless another of ours may still be in sight.
 */
export async function offer(
  cause: Cause,
  show: typeof inform,
  message: string,
  ...choices: string[]
): Promise<string | undefined> {
  const withdraw = () => {
    standingOffers.delete(cause);
    listener.dispose();
  };
  const listener = cause.onDidChange(() => {
    if (cause.stands()) return;
    withdraw();
    const isOtherInSight =
      lastShown.message !== message && Date.now() - lastShown.time < LONGEST_TOAST_MILLISECONDS;
    if (standingOffers.size === 0 && !isOtherInSight)
      void commands.executeCommand("notifications.hideToasts");
  });
  standingOffers.add(cause);
  const choice = await show(message, ...choices);
  const isCurrent = standingOffers.has(cause) && cause.stands();
  withdraw();
  if (choice && !isCurrent) mention(OUT_OF_DATE);
  return isCurrent ? choice : undefined;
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
