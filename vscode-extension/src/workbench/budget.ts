import { basename } from "node:path";
import { Disposable, Uri, window } from "vscode";
import { ActiveContext } from "../activeContext";
import { inert } from "../inert";
import { inform, registerCommand, warn } from "../notifications";
import { Server } from "../server";
import { Statuses } from "../statuses";
import { reveal } from "../tabs";
import { count, counted } from "../wording";
import { approve } from "./preview";
import { Views } from "./views";

async function askForTarget(): Promise<number | undefined> {
  const answer = await window.showInputBox({
    title: "Fit to Budget",
    prompt:
      "This context has no budget (see the setting ctxls.window). How many tokens may it hold?",
    validateInput: (text) => (/^[1-9]\d*$/.test(text) ? undefined : "Give a whole number."),
  });
  return answer === undefined ? undefined : Number(answer);
}

export function registerFitToBudget(
  server: Server,
  statuses: Statuses,
  active: ActiveContext,
  views: Views,
): Disposable {
  async function fitToBudget(live: Uri): Promise<void> {
    const uri = live.toString();
    // The plan's edit needs an open buffer.
    await reveal(live);
    const hasBudget = statuses.of(live)?.limit !== null;
    const tokens = hasBudget ? undefined : await askForTarget();
    if (!hasBudget && tokens === undefined) return;

    const plan = await server.request("ctxls/planTrim", { uri, tokens });
    if (!plan.fits) void warn(plan.message);
    else if (plan.moves.length === 0) void inform(plan.message);
    if (plan.moves.length === 0) return;

    // No diff: VS Code takes seconds to compare a long output with the line that replaces it.
    const isApproved = await approve({
      title: "Fit to Budget",
      after: views.plan(live, plan.text),
      action: {
        label: `$(check) Move ${counted(plan.moves.length, "Output")}`,
        detail: inert(plan.message),
      },
      changes: plan.moves.map((move) => ({
        label: inert(move.label),
        description: `~${count(move.tokens)} tokens · ${inert(move.summary)}`,
        landmark: basename(move.path),
      })),
    });
    if (!isApproved) return;
    const { message } = await server.execute("ctxls.trim", { uri, tokens, version: plan.version });
    await reveal(live);
    void inform(message);
  }

  // A code action passes `{uri}`, and a title button a Uri.
  return registerCommand("ctxls.fitToBudget", (target?: Uri | { uri: string }) =>
    fitToBudget(target instanceof Uri ? target : target ? Uri.parse(target.uri) : active.require()),
  );
}
