import { commands, Disposable, window } from "vscode";
import { ActiveContext } from "../activeContext";
import { confirm, inform, registerCommand } from "../notifications";
import { Server } from "../server";
import { isDirty, reveal } from "../tabs";
import { choose } from "./preview";
import { describeRevision, listRevisions, nameOf, RevisionNode } from "./revisionsTree";
import { viewUri } from "./views";

const uriOf = ({ live, revision }: RevisionNode) => viewUri(live, "revision", revision);
const turns = (count: number, kind = "") => `${count} ${kind}Turn${count === 1 ? "" : "s"}`;

/** Each takes its revision from the tree, or asks for one. */
export function registerRevisionCommands(server: Server, active: ActiveContext): Disposable {
  async function pick(title: string, except?: RevisionNode): Promise<RevisionNode | undefined> {
    const nodes = await listRevisions(server, except?.live ?? active.require());
    const items = nodes
      .filter(({ revision }) => revision !== except?.revision)
      .map((node) => ({ ...describeRevision(node), node }));
    if (items.length === 0) throw new Error("There is no revision to choose.");
    return (await window.showQuickPick(items, { title, matchOnDescription: true }))?.node;
  }

  async function show(given?: RevisionNode): Promise<void> {
    const node = given ?? (await pick("Show Revision"));
    if (node) await window.showTextDocument(uriOf(node), { preserveFocus: given !== undefined });
  }

  async function compare(given?: RevisionNode, selected?: RevisionNode[]): Promise<void> {
    const one = given ?? (await pick("Compare Revisions"));
    if (!one) return;
    const other =
      selected?.find(({ revision }) => revision !== one.revision) ??
      (await pick(`Compare ${nameOf(one.revision)} With`, one));
    if (!other) return;
    const [older, newer] = one.time < other.time ? [one, other] : [other, one];
    const title = `${nameOf(older.revision)} ↔ ${nameOf(newer.revision)}`;
    await commands.executeCommand("vscode.diff", uriOf(older), uriOf(newer), title);
  }

  async function restore(given?: RevisionNode): Promise<void> {
    const node = given ?? (await pick("Restore Revision"));
    if (!node) return;
    const { live, revision } = node;
    const about = { uri: live.toString(), revision };
    const { newer, dropped, base } = await server.request("ctxls/planRestore", about);
    const title = `Restore ${nameOf(revision)}`;
    const hasUnsaved = isDirty(live);
    const unsaved = hasUnsaved ? " Your unsaved changes are discarded." : "";
    const action = {
      label: `$(discard) ${title}${newer ? ` and Keep ${turns(newer, "Newer ")}` : ""}`,
      detail: `What the diff removes leaves the context, and stays in the history.${unsaved}`,
    };
    const exactly = {
      label: `$(trash) ${title} Exactly`,
      detail: `Removes ${turns(newer + dropped).toLowerCase()}, the agent's newer ones too.${unsaved}`,
    };
    const chosen = await choose({
      title,
      before: viewUri(live, "disk"),
      after: viewUri(live, "restored", revision),
      action,
      ...(newer > 0 && { alternative: exactly }),
    });
    if (!chosen) return;
    const request = { ...about, base, keepNew: chosen === action };
    let result = await server.execute("ctxls.restore", request);
    if (result.status === "refused") {
      if (!(await confirm("Restore it anyway?", result.message, "Restore Anyway"))) return;
      result = await server.execute("ctxls.restore", { ...request, force: true });
    }
    if (result.status === "refused" || result.status === "conflict")
      throw new Error(result.message);
    await reveal(live);
    if (hasUnsaved) await commands.executeCommand("workbench.action.files.revert");
    void inform(result.message);
  }

  return Disposable.from(
    registerCommand("ctxls.showRevision", show),
    registerCommand("ctxls.compareRevisions", compare),
    registerCommand("ctxls.restoreRevision", restore),
  );
}
