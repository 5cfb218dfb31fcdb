import { commands, Disposable, window } from "vscode";
import { ActiveContext } from "../activeContext";
import { confirm, inform, registerCommand } from "../notifications";
import { Server } from "../server";
import { reveal } from "../tabs";
import { approve } from "./preview";
import { describeRevision, listRevisions, RevisionNode } from "./revisionsTree";
import { viewUri } from "./views";

const uriOf = ({ live, revision }: RevisionNode) => viewUri(live, "revision", revision);

/** Each takes its revision from the tree, or asks for one. */
export function registerRevisionCommands(server: Server, active: ActiveContext): Disposable {
  async function pick(title: string, except?: RevisionNode): Promise<RevisionNode | undefined> {
    const nodes = await listRevisions(server, except?.live ?? active.require());
    const items = nodes
      .filter(({ revision }) => revision !== except?.revision)
      .map((node) => ({ ...describeRevision(node), node }));
    if (items.length === 0) throw new Error("There is no revision to choose.");
    return (await window.showQuickPick(items, { title }))?.node;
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
      (await pick(`Compare Revision ${one.revision} With`, one));
    if (!other) return;
    const [older, newer] = one.revision < other.revision ? [one, other] : [other, one];
    const title = `Revision ${older.revision} ↔ Revision ${newer.revision}`;
    await commands.executeCommand("vscode.diff", uriOf(older), uriOf(newer), title);
  }

  async function restore(given?: RevisionNode): Promise<void> {
    const node = given ?? (await pick("Restore Revision"));
    if (!node) return;
    const { live, revision } = node;
    const isApproved = await approve({
      title: `Restore Revision ${revision}`,
      before: viewUri(live, "disk"),
      after: uriOf(node),
      action: {
        label: `$(discard) Restore Revision ${revision}`,
        detail: "What the diff removes leaves the context, and stays in the history.",
      },
    });
    if (!isApproved) return;
    const request = { uri: live.toString(), revision };
    let result = await server.execute("ctxls.restore", request);
    if (result.status === "refused") {
      if (!(await confirm("Restore it anyway?", result.message, "Restore Anyway"))) return;
      result = await server.execute("ctxls.restore", { ...request, force: true });
    }
    if (result.status === "refused" || result.status === "conflict")
      throw new Error(result.message);
    await reveal(live);
    void inform(result.message);
  }

  return Disposable.from(
    registerCommand("ctxls.showRevision", show),
    registerCommand("ctxls.compareRevisions", compare),
    registerCommand("ctxls.restoreRevision", restore),
  );
}
