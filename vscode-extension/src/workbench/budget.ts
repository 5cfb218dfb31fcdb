import { Disposable, Uri, window } from "vscode";
import { ActiveContext } from "../activeContext";
import { inert } from "../inert";
import { inform, messageOf, registerCommand, warn } from "../notifications";
import { TrimPlan } from "../protocol";
import { Server } from "../server";
import { Statuses } from "../statuses";
import { reveal } from "../tabs";
import { count } from "../wording";
import { EditQueue } from "./editQueue";
import { chooseMoves } from "./movePicker";
import { Views } from "./views";

/** Filling the budget to the brim would leave the agent no room to work. */
const AIM = 0.8;

/** The server reads the target, so the box stays open until it has made a plan of one. */
async function askForPlan(
  prompt: string,
  suggestion: string,
  plan: (target: string) => Promise<TrimPlan>,
): Promise<TrimPlan | undefined> {
  const box = window.createInputBox();
  Object.assign(box, { title: "Fit to Budget", prompt, value: suggestion, ignoreFocusOut: true });
  box.onDidChangeValue(() => (box.validationMessage = undefined));
  return new Promise<TrimPlan | undefined>((resolve) => {
    box.onDidAccept(async () => {
      box.busy = true;
      await plan(box.value).then(resolve, (error: unknown) => {
        box.validationMessage = inert(messageOf(error));
        box.busy = false;
      });
    });
    box.onDidHide(() => resolve(undefined));
    box.show();
  }).finally(() => box.dispose());
}

export function registerFitToBudget(
  server: Server,
  statuses: Statuses,
  active: ActiveContext,
  views: Views,
  queue: EditQueue,
): Disposable {
  async function fitToBudget(live: Uri): Promise<void> {
    const uri = live.toString();
    // The plan's edit needs an open buffer.
    await reveal(live);
    const planFor = (target: string) =>
      server.request("ctxls/planTrim", { uri, target, deep: true });
    const [smallest, refusal] = await Promise.all([
      planFor("1"),
      server.request("ctxls/refusal", { uri }),
    ]);
    if (smallest.moves.length === 0) {
      void inform(`Nothing in these ${count(smallest.before)} tokens can be moved to a file.`);
      return;
    }
    const limit = statuses.of(live)?.limit;
    const prompt = [
      `It holds about ${count(smallest.before)} tokens, and can go down to ${count(smallest.after)}.`,
      refusal?.mostTokens
        ? `The provider takes ${count(refusal.mostTokens)}.`
        : limit && `The budget is ${count(limit)}.`,
      "Give a target, such as 120k or 50%.",
    ];
    const aim = limit ? Math.floor(AIM * limit) : Infinity;
    const suggestion = aim < smallest.before ? `${aim}` : "50%";
    const plan = await askForPlan(prompt.filter(Boolean).join(" "), suggestion, planFor);
    if (!plan) return;
    if (!plan.fits) void warn(plan.message);
    if (plan.moves.length === 0) {
      void inform(plan.message);
      return;
    }
    const ids = await chooseMoves(plan, {
      replan: (chosen) => server.request("ctxls/planTrim", { uri, ids: chosen }),
      // No diff: VS Code takes seconds to compare a long output with the line that replaces it.
      preview: (text) => views.plan(live, text),
    });
    if (!ids) return;
    // The moves are named by their content, so they apply to whatever the agent has added since.
    const { document } = await reveal(live);
    const trim = () => server.execute("ctxls.trim", { uri, ids });
    void inform((await queue.run(document, trim)).message);
  }

  // A code action passes `{uri}`, and a title button a Uri.
  return registerCommand("ctxls.fitToBudget", (target?: Uri | { uri: string }) =>
    fitToBudget(target instanceof Uri ? target : target ? Uri.parse(target.uri) : active.require()),
  );
}
