import { TreeItem } from "vscode";

export function treeItem(fields: Partial<TreeItem>): TreeItem {
  return Object.assign(new TreeItem(""), fields);
}
