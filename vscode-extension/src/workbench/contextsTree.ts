import { basename } from "node:path";
import {
  Disposable,
  EventEmitter,
  ThemeColor,
  ThemeIcon,
  TreeDataProvider,
  TreeItem,
  TreeItemCollapsibleState,
  Uri,
  window,
} from "vscode";
import { conditionOf, ownerOf } from "../condition";
import { setContextKey } from "../contextKeys";
import { inert } from "../inert";
import { confirm, mention, registerCommand, reportFailure } from "../notifications";
import { LiveContext } from "../protocol";
import { Server, ServerDownError } from "../server";
import { Statuses } from "../statuses";
import { allTabs, uriOfTab } from "../tabs";
import { Throttle } from "../throttle";
import { isSameFile, liveUriForPath, sourceOf } from "../uris";
import { age, counted, fill, size } from "../wording";
import { treeItem } from "./treeItem";

const REFRESH_MILLISECONDS = 500;
/** The server watches only open files, so news of the others is found by asking again. */
const POLL_MILLISECONDS = 3000;
/** Short enough to leave the state and the agent in sight, in a side bar of the usual width. */
const PROMPT_WIDTH = 18;
const COLOURS = { error: "list.errorForeground", warning: "list.warningForeground" };

interface Project {
  folder: string;
  children: Branch[];
}
type Branch = LiveContext & { children: Branch[] };

/** Running conversations come first, and a sub-agent lies under the one that started it. */
function arrange(contexts: LiveContext[]): Project[] {
  const branches = contexts
    .toSorted((a, b) => Number(b.canPause) - Number(a.canPause))
    .map((context): Branch => ({ ...context, children: [] }));
  const byPath = new Map(branches.map((branch) => [branch.path, branch]));
  const projects = new Map<string, Project>();
  for (const branch of branches) {
    const folder = branch.project ?? "";
    const project = projects.get(folder) ?? { folder, children: [] };
    const parent = branch.subagent ? byPath.get(branch.parent ?? "") : undefined;
    if (!parent) projects.set(folder, project);
    (parent ?? project).children.push(branch);
  }
  return [...projects.values()];
}

/** It names the agents too, since a conversation's own row runs out of room in a narrow side bar. */
function projectItem({ folder, children }: Project): TreeItem {
  return treeItem({
    id: `project ${folder}`,
    label: inert(basename(folder)) || "Unknown project",
    description: inert([...new Set(children.map(ownerOf))].join(", ")),
    tooltip: inert(folder),
    iconPath: new ThemeIcon("folder"),
    collapsibleState: TreeItemCollapsibleState.Expanded,
  });
}

function contextItem(context: Branch): TreeItem {
  const { path, tokens, limit, state, canPause, paused, refusal } = context;
  const prompt = inert(context.prompt || "No prompt yet");
  const owner = inert(ownerOf(context)) + (context.subagent ? " · subagent" : "");
  const { word, icon, alert } = conditionOf(context);
  const isHealthy = word === "accepted";
  const when = canPause ? "running" : age(context.modified);
  const tooltip = [
    prompt,
    `${owner} · ${when}`,
    `${size(tokens, limit)}, ${word === state ? state : `${word}, ${state}`}.`,
    refusal && `The provider says: ${inert(refusal)}`,
    inert(path),
  ];
  const colour = alert ? COLOURS[alert] : canPause && "debugIcon.startForeground";
  const traits = [canPause && (paused ? "paused" : "running"), context.canForget && "removable"];
  return treeItem({
    id: path,
    label:
      prompt.length > PROMPT_WIDTH ? `${prompt.slice(0, PROMPT_WIDTH - 1).trimEnd()}…` : prompt,
    description: [fill(tokens, limit), !isHealthy && word, owner, when].filter(Boolean).join(" · "),
    tooltip: tooltip.filter(Boolean).join("\n"),
    iconPath: new ThemeIcon(
      isHealthy && canPause ? "play-circle" : icon,
      colour ? new ThemeColor(colour) : undefined,
    ),
    contextValue: traits.filter(Boolean).join(" "),
    collapsibleState: TreeItemCollapsibleState[context.children.length > 0 ? "Expanded" : "None"],
    command: { title: "Open", command: "vscode.open", arguments: [liveUriForPath(path)] },
  });
}

export function registerContextsTree(server: Server, statuses: Statuses): Disposable {
  const emitter = new EventEmitter<undefined>();
  let contexts: LiveContext[] | undefined;
  let shown = "";

  async function list(): Promise<LiveContext[]> {
    try {
      return await server.request("ctxls/list", {});
    } catch (error) {
      if (error instanceof ServerDownError) return [];
      throw error;
    } finally {
      setContextKey("listed", true);
    }
  }

  /** Redrawing the tree closes its hovers and flashes a progress bar, so it needs a reason. */
  async function update(): Promise<void> {
    if (!view.visible) return;
    contexts = await list();
    const listed = JSON.stringify(contexts.map((each) => [each, age(each.modified)]));
    if (listed === shown) return;
    shown = listed;
    const waiting = contexts.filter(({ held, stuck, canPause }) => held || (stuck && canPause));
    const tooltip = `${counted(waiting.length, "conversation")} held or stuck`;
    view.badge = { value: waiting.length, tooltip };
    emitter.fire(undefined);
  }

  async function remove({ path, prompt, canPause }: LiveContext): Promise<void> {
    const consequence = canPause ? "The agent is running, and its" : "If the agent resumes it, its";
    const detail = `This deletes its edits and its history in ctxls. ${consequence} next request will hold the original messages.`;
    if (!(await confirm(`Remove “${prompt ?? ""}”?`, detail, "Remove"))) return;
    const live = Uri.file(path);
    const tabs = allTabs().filter((tab) => {
      const uri = uriOfTab(tab);
      return uri && isSameFile(sourceOf(uri) ?? uri, live);
    });
    if (!(await window.tabGroups.close(tabs))) return;
    mention((await server.execute("ctxls.forget", { uri: live.toString() })).message);
    await update();
  }

  const treeDataProvider: TreeDataProvider<Project | Branch> = {
    onDidChangeTreeData: emitter.event,
    getChildren: async (parent) => parent?.children ?? arrange((contexts ??= await list())),
    getTreeItem: (node) => ("folder" in node ? projectItem(node) : contextItem(node)),
  };
  const view = window.createTreeView("ctxls.contexts", { treeDataProvider });
  const refresh = new Throttle(REFRESH_MILLISECONDS, () => update().catch(reportFailure));
  const poll = setInterval(() => {
    if (window.state.focused) update().catch(() => undefined);
  }, POLL_MILLISECONDS);

  return Disposable.from(
    refresh,
    view,
    new Disposable(() => clearInterval(poll)),
    view.onDidChangeVisibility(() => refresh.request()),
    server.onDidChangeRunning(() => refresh.request()),
    statuses.onDidChange(() => refresh.request()),
    registerCommand("ctxls.refreshContexts", update),
    registerCommand("ctxls.removeContext", remove),
  );
}
