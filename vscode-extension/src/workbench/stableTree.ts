/**
 * A tree whose rows stay where they are, and are redrawn one at a time.
 *
 * When VS Code redraws a row it forgets the rows below it until the window has asked for them
 * again. A button that is clicked meanwhile runs its command with no argument.
 */

import {
  Disposable,
  EventEmitter,
  TreeDataProvider,
  TreeItem,
  TreeItemCollapsibleState,
} from "vscode";
import { registerCommand } from "../notifications";
import { treeItem } from "./treeItem";

export interface Row<Subject> {
  /** Unique in the tree, and the same for as long as the row is listed. */
  key: string;
  /** What the row's commands act on. */
  subject?: Subject;
  item: Partial<TreeItem>;
  children: Row<Subject>[];
}

/** VS Code expands a row only when it first sees it, so one that gains children needs a new ID. */
const idOf = ({ key, children }: Row<unknown>) => `${children.length > 0 ? "+" : "-"}${key}`;
const layoutOf = (rows: Row<unknown>[]) => JSON.stringify(rows.map(idOf));

export class StableTree<Subject> implements TreeDataProvider<Row<Subject>> {
  private readonly emitter = new EventEmitter<Row<Subject> | undefined>();
  private readonly root: Row<Subject> = { key: "", item: {}, children: [] };

  readonly onDidChangeTreeData = this.emitter.event;

  /** Rows that are already shown keep their order, and new ones go above them. */
  show(rows: Row<Subject>[]): void {
    this.update(this.root, { ...this.root, children: rows });
  }

  /** Takes the order of `rows`, for when the mouse is not over the old ones. */
  showAnew(rows: Row<Subject>[]): void {
    this.root.children = rows;
    this.emitter.fire(undefined);
  }

  getChildren(parent = this.root): Row<Subject>[] {
    return parent.children;
  }

  getTreeItem(row: Row<Subject>): TreeItem {
    const collapsibleState = TreeItemCollapsibleState[row.children.length ? "Expanded" : "None"];
    return treeItem({ ...row.item, id: idOf(row), collapsibleState });
  }

  /** Changes `shown` in place, since VS Code knows a row by its identity. */
  private update(shown: Row<Subject>, next: Row<Subject>): void {
    const appearance = () => JSON.stringify(shown.item) + layoutOf(shown.children);
    const before = appearance();
    const arriving = new Map(next.children.map((row) => [row.key, row]));
    const staying = shown.children.filter((row) => {
      const newer = arriving.get(row.key);
      if (newer) this.update(row, newer);
      return arriving.delete(row.key);
    });
    Object.assign(shown, next, { children: [...arriving.values(), ...staying] });
    if (appearance() !== before) this.emitter.fire(shown === this.root ? undefined : shown);
  }
}

/** A row's button acts on that row or on nothing, and never on the tab in front. */
export function registerRowCommand(id: string, run: (subject: never) => unknown): Disposable {
  return registerCommand(id, (row?: { subject?: unknown }) => {
    if (!row?.subject) throw new Error("The list changed at that moment. Please click again.");
    return run(row.subject as never);
  });
}
