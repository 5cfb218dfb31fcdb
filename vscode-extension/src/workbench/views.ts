import {
  CodeLens,
  CodeLensProvider,
  commands,
  Disposable,
  EventEmitter,
  languages,
  Range,
  TabInputText,
  TextDocument,
  TextDocumentContentProvider,
  Uri,
  ViewColumn,
  window,
  workspace,
} from "vscode";
import { ActiveContext } from "../activeContext";
import { inert } from "../inert";
import { messageOf, registerCommand, reportFailure } from "../notifications";
import { ViewName } from "../protocol";
import { Server } from "../server";
import { Statuses } from "../statuses";
import { allTabs, textTabsOf } from "../tabs";
import { Throttle } from "../throttle";
import {
  derivedUri,
  isSameFile,
  JSON_LANGUAGE,
  PLAIN_LANGUAGE,
  queryOf,
  sourceOf,
  TEXT_LANGUAGE,
  VIEW_SCHEME,
} from "../uris";
import { TurnLinks } from "./turnLinks";

const MESSAGES_LANGUAGE = "clm-context-messages";
const REFRESH_MILLISECONDS = 250;

/** `planned` is the text of a plan that the extension holds; the server renders the others. */
type Kind = ViewName | "planned" | "theirs" | "theirSlot";

interface Query {
  uri: string;
  view: Kind;
  revision?: number;
  task?: number;
  base?: string;
}

const KINDS: Record<Kind, { title: string; isFileText: boolean; follows?: "file" | "buffer" }> = {
  accepted: { title: "Accepted Revision", isFileText: true, follows: "file" },
  revision: { title: "Revision", isFileText: true },
  restored: { title: "Restored Revision", isFileText: true, follows: "file" },
  disk: { title: "On Disk", isFileText: true, follows: "file" },
  planned: { title: "Fit to Budget (preview)", isFileText: true },
  theirs: { title: "Theirs", isFileText: true },
  theirSlot: { title: "Their Slot", isFileText: false },
  changes: { title: "Changes", isFileText: false, follows: "buffer" },
  messages: { title: "Messages", isFileText: false, follows: "buffer" },
  acceptedMessages: { title: "Accepted Messages", isFileText: false, follows: "file" },
  audit: { title: "Audit Log (not the model's view)", isFileText: false, follows: "file" },
};

export function viewUri(live: Uri, view: Kind, revision?: number): Uri {
  const query: Query = { uri: live.toString(), view, revision };
  return derivedUri(VIEW_SCHEME, [KINDS[view].title, revision].join(" ").trim(), query);
}

/** In front of the live file, since a third column beside it and the map would fit no code. */
async function showChanges(live: Uri, task: number): Promise<void> {
  const query: Query = { uri: live.toString(), view: "changes", task };
  const uri = derivedUri(VIEW_SCHEME, `Changes of Task ${task}`, query);
  const viewColumn = textTabsOf(live)[0]?.group.viewColumn;
  await window.showTextDocument(uri, { viewColumn, preview: true });
}

export function theirsUri(live: Uri, base: string, isSlot: boolean): Uri {
  const query: Query = { uri: live.toString(), view: isSlot ? "theirSlot" : "theirs", base };
  return derivedUri(VIEW_SCHEME, KINDS[query.view].title, query);
}

export function isTheirs(view: Uri): boolean {
  return (queryOf(view) as Query).base !== undefined;
}

/** The preview shows whichever context is active, as a Markdown preview does. */
async function movePreviewTo(live: Uri | undefined): Promise<void> {
  const previews = allTabs().flatMap(({ input, group, isActive }) =>
    isActive && input instanceof TabInputText && input.uri.scheme === VIEW_SCHEME
      ? [{ uri: input.uri, viewColumn: group.viewColumn }]
      : [],
  );
  for (const { uri, viewColumn } of previews) {
    if (!live || (queryOf(uri) as Query).view !== "messages") continue;
    if (isSameFile(sourceOf(uri), live)) continue;
    const placement = { viewColumn, preserveFocus: true, preview: false };
    await window.showTextDocument(viewUri(live, "messages"), placement);
    await window.tabGroups.close(textTabsOf(uri), true);
  }
}

function languageOf({ uri, view }: Query): string {
  if (view === "theirSlot") return PLAIN_LANGUAGE;
  if (!KINDS[view].isFileText) return MESSAGES_LANGUAGE;
  return uri.endsWith(".json") ? JSON_LANGUAGE : TEXT_LANGUAGE;
}

/** The read-only documents. A tab's title is fixed, so a lens on the first line labels each. */
export class Views implements TextDocumentContentProvider, CodeLensProvider {
  private readonly contentEmitter = new EventEmitter<Uri>();
  private readonly labelEmitter = new EventEmitter<void>();
  private readonly labels = new Map<string, string>();
  private readonly links = new TurnLinks();
  private readonly stale = new WeakSet<TextDocument>();
  private readonly refresh = new Throttle(REFRESH_MILLISECONDS, () => this.refreshVisible());
  private plannedText = "";

  readonly onDidChange = this.contentEmitter.event;
  readonly onDidChangeCodeLenses = this.labelEmitter.event;

  constructor(private readonly server: Server) {}

  register(statuses: Statuses, active: ActiveContext): Disposable {
    const show = (view: Kind) => () => {
      const uri = viewUri(active.require(), view);
      const viewColumn = textTabsOf(uri)[0]?.group.viewColumn ?? ViewColumn.Beside;
      return window.showTextDocument(uri, { viewColumn, preserveFocus: true, preview: false });
    };
    return Disposable.from(
      this.refresh,
      workspace.registerTextDocumentContentProvider(VIEW_SCHEME, this),
      languages.registerCodeLensProvider({ scheme: VIEW_SCHEME }, this),
      registerCommand("ctxls.showAccepted", show("accepted")),
      registerCommand("ctxls.showMessages", show("messages")),
      registerCommand("ctxls.showTaskChanges", async (target?: { uri: string; task: number }) => {
        const live = target ? Uri.parse(target.uri) : active.require();
        const task = target?.task ?? (await this.pickTask(live));
        if (task !== undefined) await showChanges(live, task);
      }),
      this.links.register(),
      registerCommand("ctxls.showAuditLog", show("audit")),
      registerCommand("ctxls.compareMessages", () => {
        const sides = [
          viewUri(active.require(), "acceptedMessages"),
          viewUri(active.require(), "messages"),
        ];
        return commands.executeCommand("vscode.diff", ...sides, "Messages: Accepted ↔ Edited");
      }),
      active.onDidChange(() => movePreviewTo(active.uri).catch(reportFailure)),
      workspace.onDidOpenTextDocument((document) => this.assignLanguage(document)),
      statuses.onDidChange(({ uri }) => this.invalidate(uri, ["file", "buffer"])),
      workspace.onDidChangeTextDocument(({ document }) =>
        this.invalidate(document.uri, ["buffer"]),
      ),
      window.onDidChangeVisibleTextEditors(() => this.refreshVisible()),
    );
  }

  /** Reads every view anew, also those in no tab, whose text VS Code keeps for a while. */
  refreshAll(): void {
    this.plannedText = "";
    for (const { uri } of workspace.textDocuments) {
      if (uri.scheme === VIEW_SCHEME) this.contentEmitter.fire(uri);
    }
  }

  plan(live: Uri, text: string): Uri {
    const uri = viewUri(live, "planned");
    this.plannedText = text;
    this.contentEmitter.fire(uri);
    return uri;
  }

  async provideTextDocumentContent(uri: Uri): Promise<string> {
    const { view, ...query } = queryOf(uri) as Query;
    if (view === "planned") return this.plannedText;
    if (view === "theirs" || view === "theirSlot") {
      return (await this.server.request("ctxls/read", query)).text;
    }
    const { title, text, links } = await this.server
      .request("ctxls/view", { ...query, view })
      .catch((error: unknown) => ({ title: "Unavailable", text: messageOf(error), links: [] }));
    this.labels.set(uri.toString(), title);
    this.links.set(uri, links ?? []);
    this.labelEmitter.fire();
    return text;
  }

  provideCodeLenses({ uri }: TextDocument): CodeLens[] {
    const label = this.labels.get(uri.toString());
    if (label === undefined) return [];
    const title = `$(lock) ${inert(label)}`;
    return [new CodeLens(new Range(0, 0, 0, 0), { title, command: "" }), ...this.links.lenses(uri)];
  }

  private async pickTask(live: Uri): Promise<number | undefined> {
    const { tasks } = await this.server.request("ctxls/map", { uri: live.toString() });
    const items = tasks
      .filter(({ changedFiles }) => changedFiles.length > 0)
      .map(({ number, title, touched }) => ({
        number,
        label: inert(`${number}. ${title}`),
        description: inert(touched),
      }));
    if (items.length === 0) throw new Error("No task of this conversation edited or wrote a file.");
    const options = { title: "Show a Task's Changes", matchOnDescription: true };
    return (await window.showQuickPick(items, options))?.number;
  }

  private assignLanguage(document: TextDocument): void {
    if (document.uri.scheme !== VIEW_SCHEME) return;
    const language = languageOf(queryOf(document.uri) as Query);
    if (document.languageId !== language)
      void languages.setTextDocumentLanguage(document, language);
  }

  private invalidate(live: Uri, followers: ("file" | "buffer")[]): void {
    for (const document of workspace.textDocuments) {
      if (document.uri.scheme !== VIEW_SCHEME) continue;
      const { uri, view } = queryOf(document.uri) as Query;
      const { follows } = KINDS[view];
      if (follows && followers.includes(follows) && isSameFile(Uri.parse(uri), live)) {
        this.stale.add(document);
        this.refresh.request();
      }
    }
  }

  /** A view can run to megabytes, so a hidden one waits until it is shown. */
  private refreshVisible(): void {
    for (const { document } of window.visibleTextEditors) {
      if (this.stale.delete(document)) this.contentEmitter.fire(document.uri);
    }
  }
}
