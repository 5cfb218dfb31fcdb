import { basename } from "node:path";
import { QuickPickItem, Uri, window } from "vscode";
import { inert } from "../inert";
import { TrimMove, TrimPlan } from "../protocol";
import { reveal, textTabsOf } from "../tabs";
import { Throttle } from "../throttle";
import { count, counted } from "../wording";
import { scrollTo } from "./preview";

const REPLAN_MILLISECONDS = 200;

interface Planner {
  replan(ids: string[]): Promise<TrimPlan>;
  /** Shows this text at the URI that it returns. */
  preview(text: string): Uri;
}

type MoveItem = QuickPickItem & { move: TrimMove };

function itemOf(move: TrimMove): MoveItem {
  const what = inert([move.label, move.about].filter(Boolean).join(" · "));
  const fate = move.path ? "" : " dropped";
  const description = `${inert(move.kind)}, ~${count(move.tokens)} tokens${fate} · ${inert(move.summary)}`;
  return { move, label: what, description };
}

/** Lists a plan's moves, all ticked, over the text that they would leave. Gives those still ticked. */
export async function chooseMoves(plan: TrimPlan, planner: Planner): Promise<string[] | undefined> {
  const preview = planner.preview(plan.text);
  await reveal(preview);
  const showMove = (move?: TrimMove) => move?.path && scrollTo(preview, basename(move.path));
  showMove(plan.moves[0]);

  const picker = window.createQuickPick<MoveItem>();
  const ticked = () => picker.selectedItems.map(({ move }) => move.id);
  const describe = (moves: number, after: number) => {
    const sizes = `about ${count(plan.before)} → ${count(after)} tokens`;
    picker.title = `Fit to Budget: ${counted(moves, "move")}, ${sizes}`;
  };
  const replan = new Throttle(REPLAN_MILLISECONDS, async () => {
    const ids = ticked();
    const revised = ids.length > 0 ? await planner.replan(ids).catch(() => undefined) : undefined;
    if (ids.join() !== ticked().join()) return;
    describe(ids.length, revised?.after ?? plan.before);
    if (revised) planner.preview(revised.text);
  });
  describe(plan.moves.length, plan.after);
  picker.placeholder = "Untick what should stay. Nothing has changed yet.";
  picker.canSelectMany = true;
  picker.ignoreFocusOut = true;
  picker.selectedItems = picker.items = plan.moves.map(itemOf);
  picker.onDidChangeActive(([item]) => showMove(item?.move));
  picker.onDidChangeSelection(() => replan.request());
  const ids = await new Promise<string[]>((resolve) => {
    picker.onDidAccept(() => resolve(ticked()));
    picker.onDidHide(() => resolve([]));
    picker.show();
  });
  replan.dispose();
  picker.dispose();
  await window.tabGroups.close(textTabsOf(preview));
  return ids.length > 0 ? ids : undefined;
}
