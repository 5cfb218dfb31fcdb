import { Disposable, Uri, window, workspace } from "vscode";
import { ACTIONS, FlowControl } from "../agents/flowControl";
import { setContextKey } from "../contextKeys";
import { confirm, mention, registerCommand, reportFailure } from "../notifications";
import { LiveContext, SavedConversation } from "../protocol";
import { Server, ServerDownError } from "../server";
import { Statuses } from "../statuses";
import { allTabs, uriOfTab } from "../tabs";
import { Throttle } from "../throttle";
import { isSameFile, liveUriForPath, sourceOf } from "../uris";
import { counted } from "../wording";
import { contextRows } from "./contextRows";
import { registerRowCommand, StableTree } from "./stableTree";

const REFRESH_MILLISECONDS = 500;
/** The server watches only open files, so news of the others is found by asking again. */
const POLL_MILLISECONDS = 3000;
/** Listing these reads each transcript's ends, so it is done less often. */
const SAVED_MILLISECONDS = 15_000;

export function registerContextsTree(
  server: Server,
  statuses: Statuses,
  flow: FlowControl,
): Disposable {
  const tree = new StableTree<LiveContext>();
  const view = window.createTreeView("ctxls.contexts", { treeDataProvider: tree });
  let queue = Promise.resolve();
  let waitingDraw: Promise<void> | undefined;
  let saved: { found: SavedConversation[]; time: number } | undefined;

  async function list(isThorough: boolean): Promise<LiveContext[]> {
    try {
      if (isThorough || !saved || Date.now() - saved.time > SAVED_MILLISECONDS) {
        const folders = (workspace.workspaceFolders ?? []).map(({ uri }) => uri.fsPath);
        saved = { found: await server.request("ctxls/listSaved", { folders }), time: Date.now() };
      }
      return await server.request("ctxls/list", {});
    } catch (error) {
      if (!(error instanceof ServerDownError)) throw error;
      saved = undefined;
      return [];
    }
  }

  async function draw(sortsAnew: boolean): Promise<void> {
    if (!view.visible) return;
    const contexts = await list(sortsAnew);
    const rows = contextRows(contexts, saved?.found ?? []);
    if (sortsAnew) tree.showAnew(rows);
    else tree.show(rows);
    setContextKey("listed", true);
    const waiting = contexts.filter(({ held, stuck, running }) => held || (stuck && running));
    const tooltip = `${counted(waiting.length, "conversation")} held or stuck`;
    if (view.badge?.value !== waiting.length) view.badge = { value: waiting.length, tooltip };
  }

  /** One at a time, or a slow answer could replace a newer one. */
  function update(sortsAnew = false): Promise<void> {
    if (waitingDraw && !sortsAnew) return waitingDraw;
    const drawn = queue.then(() => {
      waitingDraw = undefined;
      return draw(sortsAnew);
    });
    waitingDraw = drawn;
    queue = drawn.catch(() => undefined);
    return drawn;
  }

  async function remove({ path, name, running }: LiveContext): Promise<void> {
    const consequence = running ? "The agent is running, and its" : "If the agent resumes it, its";
    const detail = `This deletes its edits and its history in ctxls. ${consequence} next request will hold the original messages.`;
    if (!(await confirm(`Remove “${name ?? ""}”?`, detail, "Remove"))) return;
    const live = Uri.file(path);
    const tabs = allTabs().filter((tab) => {
      const uri = uriOfTab(tab);
      return uri && isSameFile(sourceOf(uri) ?? uri, live);
    });
    if (!(await window.tabGroups.close(tabs))) return;
    mention((await server.execute("ctxls.forget", { uri: live.toString() })).message);
    saved = undefined;
    await update();
  }

  const refresh = new Throttle(REFRESH_MILLISECONDS, () => update().catch(reportFailure));
  const poll = setInterval(() => {
    if (window.state.focused) update().catch(() => undefined);
  }, POLL_MILLISECONDS);

  refresh.request();
  return Disposable.from(
    refresh,
    view,
    new Disposable(() => clearInterval(poll)),
    view.onDidChangeVisibility(() => update(true).catch(reportFailure)),
    workspace.onDidChangeWorkspaceFolders(() => update(true).catch(reportFailure)),
    server.onDidChangeRunning(() => refresh.request()),
    statuses.onDidChange(() => refresh.request()),
    registerCommand("ctxls.refreshContexts", () => update(true)),
    registerRowCommand("ctxls.removeContext", remove),
    ...ACTIONS.map((action) =>
      registerRowCommand(`ctxls.${action}Row`, async ({ path, request }: LiveContext) => {
        await flow.apply(action, liveUriForPath(path), request);
        await update();
      }),
    ),
  );
}
