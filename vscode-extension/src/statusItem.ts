import { Disposable, StatusBarAlignment, ThemeColor, Uri, window } from "vscode";
import { ActiveContext } from "./activeContext";
import { conditionOf, ownerOf } from "./condition";
import { Refusal, Saves } from "./guard/saves";
import { inert } from "./inert";
import { setContextKey } from "./contextKeys";
import { Status } from "./protocol";
import { Server } from "./server";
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

function unsaved({ status, message, typed }: Refusal): Appearance {
  const words = { conflict: "$(git-merge) Conflict · not saved", refused: "$(error) Not saved" };
  const unsent = typed ? ` · ${inert(typed)} is sent when you leave it` : "";
  return {
    text: status === "waiting" ? `$(clock) Auto-save waits${unsent}` : words[status],
    tooltip: inert(message),
    command: "ctxls.explainRefusal",
    alert: status === "waiting" ? undefined : "error",
  };
}

/** With no gateway, nothing else takes an edit to the agent. */
function awaitsWriteBack({ canWriteBack, canPause, state }: Status): boolean {
  return canWriteBack && !canPause && (state === "pending" || state === "overwritten");
}

function nextStep(status: Status): { hint: string; command: string } {
  const { canReapply, stuck, successor } = status;
  if (successor)
    return { hint: "Click to go where the agent is now.", command: "ctxls.followAgent" };
  if (canReapply) return { hint: "Click to reapply the lost edit.", command: "ctxls.reapplyEdit" };
  if (awaitsWriteBack(status))
    return { hint: "Click to write the edits back.", command: "ctxls.writeBackEdits" };
  if (stuck) return { hint: "Click to go to the line.", command: "ctxls.goToRefusal" };
  return { hint: "Click for the map.", command: "ctxls.showMap" };
}

function appearanceOf(status: Status, uri: Uri): Appearance {
  const { revision, state, tokens, limit } = status;
  const isGuarded = uri.scheme === GUARDED_SCHEME;
  const { word, icon, alert } = conditionOf(status);
  const { hint, command } = nextStep(status);
  const facts = [
    word !== state && word.charAt(0).toUpperCase() + word.slice(1),
    // With Step and Resume beside it, the revision would crowd a narrow window.
    revision !== null && !(status.running && status.paused) && `Revision ${revision}`,
    status.version === null ? "file missing" : state,
    status.version !== null && fill(tokens, limit),
    status.busy && !status.paused && "agent busy",
    status.ended && "agent ended",
    status.successor && "agent moved on",
    !isGuarded && "unguarded",
    status.behind && "behind the agent",
    status.canReapply ? "Reapply" : awaitsWriteBack(status) && "Write Back",
  ];
  const explanations = [
    status.name && inert(status.name),
    status.refusal && `The provider says: ${inert(status.refusal)}`,
    status.running && status.paused && "The agent's requests wait until you step or resume.",
    status.detail,
    status.behind && `It may lack the agent's latest turns: ${inert(status.behind)}`,
    `${size(tokens, limit)}. ${inert(ownerOf(status))}.`,
    status.limitSource,
    !isGuarded && UNGUARDED,
    hint,
  ];
  const text = `$(${icon}) ${facts.filter(Boolean).join(" · ")}`;
  return { text, tooltip: explanations.filter(Boolean).join("\n"), command, alert };
}

export function registerStatusItem(
  server: Server,
  statuses: Statuses,
  active: ActiveContext,
  saves: Saves,
) {
  const item = window.createStatusBarItem("status", StatusBarAlignment.Left, 0);
  item.name = "Agent Context";

  function currentAppearance(uri: Uri, status: Status | undefined): Appearance | undefined {
    if (server.isDown) return stopped(uri);
    const refusal = saves.refusalOf(window.activeTextEditor?.document.uri ?? uri);
    // Without its file, a tab can never be saved, and the status says why.
    if (refusal && status?.version !== null) return unsaved(refusal);
    return status && appearanceOf(status, uri);
  }

  function update(): void {
    const status = active.uri && statuses.of(active.uri);
    setContextKey("canReapply", status?.canReapply ?? false);
    setContextKey("canWriteBack", status?.canWriteBack ?? false);
    setContextKey("isSavedConversation", status ? status.canWriteBack && !status.canPause : false);
    setContextKey("stuck", status?.stuck ?? false);
    const appearance = active.uri && currentAppearance(active.uri, status);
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
    saves.onDidChangeRefusal(update),
    window.onDidChangeActiveTextEditor(update),
  );
}
