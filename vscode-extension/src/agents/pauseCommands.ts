import {
  Disposable,
  OverviewRulerLane,
  Range,
  StatusBarAlignment,
  TextDocument,
  TextEditor,
  ThemeColor,
  Uri,
  window,
  workspace,
} from "vscode";
import { ActiveContext } from "../activeContext";
import { setContextKey } from "../contextKeys";
import { registerCommand } from "../notifications";
import { Server } from "../server";
import { Statuses } from "../statuses";
import { isLiveDocument } from "../uris";
import { ACTIONS, FlowControl } from "./flowControl";

const BUTTONS = {
  pause: { text: "$(debug-pause) Pause", tooltip: "Hold the agent's next request" },
  step: { text: "$(debug-step-over) Step", tooltip: "Save, and let one request go" },
  resume: { text: "$(debug-continue) Resume", tooltip: "Save, and let all requests go" },
};

function lineAfterText(document: TextDocument): Range {
  let line = document.lineCount - 1;
  while (
    line > 0 &&
    document.lineAt(line - 1).isEmptyOrWhitespace &&
    document.lineAt(line).isEmptyOrWhitespace
  )
    line -= 1;
  return document.lineAt(line).range;
}

/** Pause, Step and Resume, and the mark that shows a held request, as a debugger has them. */
export function registerPausing(
  server: Server,
  statuses: Statuses,
  active: ActiveContext,
  control: FlowControl,
) {
  const buttons = ACTIONS.map((action, rank) => {
    const item = window.createStatusBarItem(action, StatusBarAlignment.Left, -1 - rank);
    Object.assign(item, BUTTONS[action], { command: `ctxls.${action}Agent` });
    item.name = `Agent Context: ${action}`;
    return { action, item };
  });
  const heldMark = window.createTextEditorDecorationType({
    isWholeLine: true,
    backgroundColor: new ThemeColor("editor.stackFrameHighlightBackground"),
    overviewRulerColor: new ThemeColor("editorWarning.foreground"),
    overviewRulerLane: OverviewRulerLane.Full,
    after: {
      contentText: "Request held. Edit it, then Step or Resume.",
      color: new ThemeColor("editor.foreground"),
      fontStyle: "italic",
    },
  });

  let shownFlow: string | undefined;
  const marked = new WeakSet<TextEditor>();

  function update(): void {
    const status = active.uri && !server.isDown ? statuses.of(active.uri) : undefined;
    const flow = status?.running ? (status.paused ? "paused" : "running") : undefined;
    setContextKey("flow", flow);
    for (const { action, item } of flow === shownFlow ? [] : buttons) {
      if (flow === (action === "pause" ? "running" : "paused")) item.show();
      else item.hide();
    }
    shownFlow = flow;
    for (const editor of window.visibleTextEditors) {
      const { document } = editor;
      const isHeld = isLiveDocument(document) && statuses.of(document.uri)?.held;
      if (isHeld) {
        marked.add(editor);
        editor.setDecorations(heldMark, [lineAfterText(document)]);
      } else if (marked.delete(editor)) editor.setDecorations(heldMark, []);
    }
  }

  return Disposable.from(
    heldMark,
    ...buttons.map(({ item }) => item),
    ...ACTIONS.map((action) =>
      registerCommand(`ctxls.${action}Agent`, (uri: Uri = active.require()) =>
        control.apply(action, uri, statuses.of(uri)?.request ?? null),
      ),
    ),
    statuses.onDidChange(update),
    active.onDidChange(update),
    server.onDidChangeRunning(update),
    window.onDidChangeVisibleTextEditors(update),
    workspace.onDidChangeTextDocument(({ document }) => {
      if (statuses.of(document.uri)?.held) update();
    }),
  );
}
