import { Disposable, StatusBarAlignment, ThemeColor, Uri, window } from "vscode";
import { ActiveContext } from "./activeContext";
import { setContextKey } from "./contextKeys";
import { Status } from "./protocol";
import { Server } from "./server";
import { STATE_ICONS } from "./stateIcons";
import { Statuses } from "./statuses";
import { GUARDED_SCHEME } from "./uris";
import { fill, size } from "./wording";

interface Appearance {
  text: string;
  tooltip: string;
  command: string;
  alert?: "error" | "warning";
}

const UNGUARDED = "A plain save of this tab writes in place and can lose the agent's turns.";

function stopped(uri: Uri): Appearance {
  const isGuarded = uri.scheme === GUARDED_SCHEME;
  return {
    text: `$(debug-disconnect) ctxls is not running${isGuarded ? "" : " · unguarded"}`,
    tooltip: `${isGuarded ? "Saves are refused until the server runs." : UNGUARDED}\nClick to restart it.`,
    command: "ctxls.restartServer",
    alert: "error",
  };
}

function appearanceOf(status: Status, uri: Uri): Appearance {
  const { revision, state, tokens, limit } = status;
  const isGuarded = uri.scheme === GUARDED_SCHEME;
  const isOver = limit !== null && tokens > limit;
  const facts = [
    revision !== null && `Revision ${revision}`,
    status.version === null ? "file missing" : state,
    status.version !== null && fill(tokens, limit),
    status.busy && "agent busy",
    !isGuarded && "unguarded",
    status.canReapply && "Reapply",
  ];
  const explanations = [
    status.detail,
    `${size(tokens, limit)}. Host: ${status.host}.`,
    !isGuarded && UNGUARDED,
    status.canReapply ? "Click to reapply the lost edit." : "Click for the map.",
  ];
  const needsCare = state === "overwritten" || isOver;
  return {
    text: `$(${STATE_ICONS[state]}) ${facts.filter(Boolean).join(" · ")}`,
    tooltip: explanations.filter(Boolean).join("\n"),
    command: status.canReapply ? "ctxls.reapplyEdit" : "ctxls.showMap",
    alert: state === "rejected" ? "error" : needsCare ? "warning" : undefined,
  };
}

export function registerStatusItem(server: Server, statuses: Statuses, active: ActiveContext) {
  const item = window.createStatusBarItem("status", StatusBarAlignment.Left);
  item.name = "Agent Context";

  function update(): void {
    const status = active.uri && statuses.of(active.uri);
    setContextKey("canReapply", status?.canReapply ?? false);
    const appearance =
      active.uri &&
      (server.isDown ? stopped(active.uri) : status && appearanceOf(status, active.uri));
    if (!appearance) {
      item.hide();
      return;
    }
    item.text = appearance.text;
    item.tooltip = appearance.tooltip;
    item.command = appearance.command;
    item.backgroundColor =
      appearance.alert && new ThemeColor(`statusBarItem.${appearance.alert}Background`);
    item.show();
  }

  return Disposable.from(
    item,
    server.onDidChangeRunning(update),
    statuses.onDidChange(update),
    active.onDidChange(update),
  );
}
