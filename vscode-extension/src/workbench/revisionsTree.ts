import { Disposable, EventEmitter, ThemeIcon, TreeItem, Uri, window } from "vscode";
import { ActiveContext } from "../activeContext";
import { inert } from "../inert";
import { Revision } from "../protocol";
import { Server, ServerDownError } from "../server";
import { Statuses } from "../statuses";
import { Throttle } from "../throttle";
import { isSameFile } from "../uris";
import { age, signed, size } from "../wording";
import { treeItem } from "./treeItem";

const REFRESH_MILLISECONDS = 1000;

export interface RevisionNode extends Revision {
  live: Uri;
}

export async function listRevisions(server: Server, live: Uri): Promise<RevisionNode[]> {
  const history = await server.request("ctxls/history", { uri: live.toString() });
  return history.map((revision) => ({ ...revision, live }));
}

/** A negative number stands for a pending edit that a restore replaced. */
export function nameOf(revision: number): string {
  return revision < 0 ? `Draft ${-revision}` : `Revision ${revision}`;
}

export function describeRevision({ revision, kind, change, time, about }: Revision) {
  // The agent's steps are most revisions, and what they are about says that they are its own.
  const what = kind === "append" && about ? [about] : [kind, about];
  return {
    label: nameOf(revision),
    description: inert([...what, signed(change), age(time)].filter(Boolean).join(" · ")),
  };
}

function revisionItem(node: RevisionNode): TreeItem {
  const when = new Date(node.time * 1000).toLocaleString();
  const standing = node.accepted ? "Accepted" : "Not known to be accepted";
  return treeItem({
    ...describeRevision(node),
    id: `${node.live.toString()} ${node.revision}`,
    tooltip: `${inert(node.about)}\n${standing}. ${size(node.tokens, null)}.\n${when}`.trim(),
    iconPath: new ThemeIcon(node.accepted ? "git-commit" : "circle-large-outline"),
    command: { title: "Show", command: "ctxls.showRevision", arguments: [node] },
  });
}

export function registerRevisionsTree(server: Server, statuses: Statuses, active: ActiveContext) {
  const emitter = new EventEmitter<undefined>();
  const refresh = new Throttle(REFRESH_MILLISECONDS, () => emitter.fire(undefined));

  async function getChildren(parent?: RevisionNode): Promise<RevisionNode[]> {
    if (parent || !active.uri) return [];
    return listRevisions(server, active.uri).catch((error: unknown) => {
      if (error instanceof ServerDownError) return [];
      throw error;
    });
  }

  return Disposable.from(
    refresh,
    window.createTreeView("ctxls.revisions", {
      canSelectMany: true,
      treeDataProvider: {
        onDidChangeTreeData: emitter.event,
        getChildren,
        getTreeItem: revisionItem,
      },
    }),
    active.onDidChange(() => emitter.fire(undefined)),
    statuses.onDidChange(({ uri }) => {
      if (isSameFile(uri, active.uri)) refresh.request();
    }),
  );
}
