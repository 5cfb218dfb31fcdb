import { basename } from "node:path";
import {
  Disposable,
  EventEmitter,
  ThemeIcon,
  TreeDataProvider,
  TreeItem,
  TreeItemCollapsibleState,
  window,
} from "vscode";
import { setContextKey } from "../contextKeys";
import { inert } from "../inert";
import { registerCommand } from "../notifications";
import { LiveContext } from "../protocol";
import { Server, ServerDownError } from "../server";
import { STATE_ICONS } from "../stateIcons";
import { Statuses } from "../statuses";
import { reveal } from "../tabs";
import { Throttle } from "../throttle";
import { liveUriForPath } from "../uris";
import { age, fill, size } from "../wording";
import { treeItem } from "./treeItem";

const REFRESH_MILLISECONDS = 1000;
/** The server watches only open files, so a new session is found by asking again. */
const POLL_MILLISECONDS = 15_000;
/** Short enough to leave the fill and the state in sight, in a side bar of the usual width. */
const PROMPT_WIDTH = 18;

interface Project {
  folder: string;
  contexts: LiveContext[];
}

function byProject(contexts: LiveContext[]): Project[] {
  const folders = new Set(contexts.map(({ project }) => project ?? ""));
  return [...folders].map((folder) => ({
    folder,
    contexts: contexts.filter(({ project }) => (project ?? "") === folder),
  }));
}

function projectItem({ folder }: Project): TreeItem {
  return treeItem({
    id: `project ${folder}`,
    label: inert(basename(folder)) || "Unknown project",
    tooltip: inert(folder),
    iconPath: new ThemeIcon("folder"),
    collapsibleState: TreeItemCollapsibleState.Expanded,
  });
}

function contextItem(context: LiveContext): TreeItem {
  const { path, tokens, limit, state } = context;
  const prompt = inert(context.prompt || "No prompt yet");
  const host = context.subagent ? `${context.host} subagent` : context.host;
  return treeItem({
    id: path,
    label:
      prompt.length > PROMPT_WIDTH ? `${prompt.slice(0, PROMPT_WIDTH - 1).trimEnd()}…` : prompt,
    description: [fill(tokens, limit), state, age(context.modified), host].join(" · "),
    tooltip: [prompt, `${size(tokens, limit)}, ${state}. Host: ${host}.`, inert(path)].join("\n"),
    iconPath: new ThemeIcon(STATE_ICONS[state]),
    command: { title: "Open", command: "vscode.open", arguments: [liveUriForPath(path)] },
  });
}

export function registerContextsTree(server: Server, statuses: Statuses): Disposable {
  const emitter = new EventEmitter<undefined>();
  const refresh = new Throttle(REFRESH_MILLISECONDS, () => emitter.fire(undefined));
  const poll = setInterval(() => {
    if (window.state.focused) refresh.request();
  }, POLL_MILLISECONDS);

  async function listProjects(): Promise<Project[]> {
    try {
      return byProject(await server.request("ctxls/list", {}));
    } catch (error) {
      if (error instanceof ServerDownError) return [];
      throw error;
    } finally {
      setContextKey("listed", true);
    }
  }

  const treeDataProvider: TreeDataProvider<Project | LiveContext> = {
    onDidChangeTreeData: emitter.event,
    getChildren: (parent) => (parent ? (parent as Project).contexts : listProjects()),
    getTreeItem: (node) => ("contexts" in node ? projectItem(node) : contextItem(node)),
  };

  return Disposable.from(
    refresh,
    new Disposable(() => clearInterval(poll)),
    window.createTreeView("ctxls.contexts", { treeDataProvider }),
    server.onDidChangeRunning(() => refresh.request()),
    statuses.onDidChange(() => refresh.request()),
    registerCommand("ctxls.refreshContexts", () => emitter.fire(undefined)),
    registerCommand("ctxls.openDemo", async () => {
      const { path } = await server.request("ctxls/demo", {});
      await reveal(liveUriForPath(path));
    }),
  );
}
