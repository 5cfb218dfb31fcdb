import {
  commands,
  Disposable,
  Uri,
  ViewColumn,
  Webview,
  WebviewPanel,
  window,
  workspace,
} from "vscode";
import { ActiveContext } from "../activeContext";
import { messageOf, registerCommand, reportFailure } from "../notifications";
import { Server } from "../server";
import { Statuses } from "../statuses";
import { goToLine } from "./turnLinks";
import { Throttle } from "../throttle";
import { isSameFile } from "../uris";
import { FromPage, ToPage } from "./mapMessages";

const VIEW_TYPE = "ctxls.map";
const REFRESH_MILLISECONDS = 400;

/** The page holds no context text: that arrives as messages, and is only ever set as text. */
function page(webview: Webview, assets: Uri): string {
  const asset = (name: string) => webview.asWebviewUri(Uri.joinPath(assets, name)).toString();
  const policy = [
    "default-src 'none'",
    `style-src ${webview.cspSource}`,
    `script-src ${webview.cspSource}`,
  ].join("; ");
  return `<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="${policy}">
    <title>Context Map</title>
    <link rel="stylesheet" href="${asset("map.css")}">
  </head>
  <body><script src="${asset("map.js")}"></script></body>
</html>`;
}

/** One panel, which follows the active context and its buffer. */
export class MapPanel {
  private panel: WebviewPanel | undefined;
  private readonly refresh = new Throttle(REFRESH_MILLISECONDS, () => this.send());

  constructor(
    private readonly server: Server,
    private readonly active: ActiveContext,
    private readonly assets: Uri,
  ) {}

  register(statuses: Statuses): Disposable {
    const refreshFor = (uri: Uri) => {
      if (isSameFile(uri, this.active.uri)) this.refresh.request();
    };
    return Disposable.from(
      this.refresh,
      registerCommand("ctxls.showMap", () => this.show()),
      window.registerWebviewPanelSerializer(VIEW_TYPE, {
        deserializeWebviewPanel: (panel) => {
          this.adopt(panel);
          return Promise.resolve();
        },
      }),
      this.active.onDidChange(() => this.refresh.request()),
      statuses.onDidChange(({ uri }) => refreshFor(uri)),
      workspace.onDidChangeTextDocument(({ document }) => refreshFor(document.uri)),
    );
  }

  private show(): void {
    if (this.panel) this.panel.reveal();
    else this.adopt(window.createWebviewPanel(VIEW_TYPE, "Context Map", ViewColumn.Beside));
  }

  private adopt(panel: WebviewPanel): void {
    this.panel = panel;
    panel.onDidDispose(() => {
      if (this.panel === panel) this.panel = undefined;
    });
    panel.webview.onDidReceiveMessage((message: FromPage) =>
      this.receive(message).catch(reportFailure),
    );
    panel.webview.options = { enableScripts: true, localResourceRoots: [this.assets] };
    panel.webview.html = page(panel.webview, this.assets);
  }

  private async receive(message: FromPage): Promise<void> {
    if (message.kind === "ready") {
      await this.send();
    } else if (message.kind === "fit") {
      await commands.executeCommand("ctxls.fitToBudget");
    } else if (message.kind === "changes") {
      const target = { uri: this.active.require().toString(), task: message.task };
      await commands.executeCommand("ctxls.showTaskChanges", target);
    } else {
      await goToLine(this.active.require(), message.line, !message.takeFocus);
    }
  }

  /** VS Code discards a hidden page, which asks again when it is next shown. */
  private async send(): Promise<void> {
    if (!this.panel?.visible) return;
    const live = this.active.uri;
    const message = await this.messageFor(live);
    if (live === this.active.uri) await this.post(message);
  }

  private async post(message: ToPage): Promise<void> {
    await this.panel?.webview.postMessage(message);
  }

  private async messageFor(live: Uri | undefined): Promise<ToPage> {
    if (!live) return { notice: "Open a context to see its map." };
    try {
      return { map: await this.server.request("ctxls/map", { uri: live.toString() }) };
    } catch (error) {
      return { notice: messageOf(error) };
    }
  }
}
