import { CodeAction, commands, Disposable, Memento, Uri, window, workspace } from "vscode";
import { confirm, registerCommand } from "../notifications";
import { Slot } from "../protocol";
import { Server } from "../server";
import { allTabs, isDirty, reveal, textTabsOf, uriOfTab } from "../tabs";
import { derivedUri, queryOf, SLOT_SCHEME } from "../uris";
import { ForwardingFileSystem } from "./forwardingFileSystem";
import { RecentStore } from "./recentStore";
import { saveIfModified } from "./saveCommands";
import { Saves } from "./saves";

const OPEN_TEXT = "ctxls.openText";

/** A new generation renumbers every unit, so an entry means something only within its base. */
interface PinnedSlot extends Slot {
  base: string;
}

async function slotAtCursor(): Promise<Slot> {
  const editor = window.activeTextEditor;
  const actions =
    editor &&
    (await commands.executeCommand<CodeAction[]>(
      "vscode.executeCodeActionProvider",
      editor.document.uri,
      editor.selection,
    ));
  const command = actions?.find((action) => action.command?.command === OPEN_TEXT)?.command;
  if (!command) throw new Error("Put the cursor in the text of a slot or a note first.");
  return command.arguments?.[0] as Slot;
}

/** The slots of a CONTEXT.json, each as plain text in a tab of its own. */
export class SlotFileSystem extends ForwardingFileSystem {
  private readonly bases: RecentStore<string>;

  constructor(
    private readonly server: Server,
    private readonly saves: Saves,
    memento: Memento,
  ) {
    super();
    this.bases = new RecentStore(memento, "slotBases");
  }

  register(): Disposable {
    return Disposable.from(
      workspace.registerFileSystemProvider(SLOT_SCHEME, this, { isCaseSensitive: true }),
      registerCommand(OPEN_TEXT, async (slot?: Slot) => this.open(slot ?? (await slotAtCursor()))),
    );
  }

  protected isOurs(uri: Uri): boolean {
    return uri.query !== "" && /\.json\/[^/]+$/i.test(uri.path);
  }

  protected async read(uri: Uri): Promise<string> {
    return (await this.server.request("ctxls/readText", this.slotOf(uri))).text;
  }

  protected async write(uri: Uri, text: string): Promise<void> {
    const base = await this.saves.submit(uri, text, (overrides) =>
      this.server.request("ctxls/writeText", { ...this.slotOf(uri), text, ...overrides }),
    );
    if (base !== undefined) await this.bases.set(uri, base);
  }

  private slotOf(uri: Uri): PinnedSlot {
    const opened = queryOf(uri) as PinnedSlot;
    const { entry, part } = opened;
    return { uri: opened.uri, entry, part, base: this.bases.get(uri) ?? opened.base };
  }

  /** A slot's save carries only its own change, so the text around it must be in the file. */
  private async saveFirst(live: Uri): Promise<boolean> {
    if (!isDirty(live)) return true;
    const detail = "A slot is saved straight into the file, which lacks your other changes.";
    const isAgreed = await confirm("Save the context first?", detail, "Save");
    return isAgreed && saveIfModified(this.server, live);
  }

  private async open({ uri, entry, part }: Slot): Promise<void> {
    const { title, text, base } = await this.server.request("ctxls/readText", { uri, entry, part });
    if (!(await this.saveFirst(Uri.parse(uri)))) return;
    const slot: PinnedSlot = { uri, entry, part, base };
    // The fragment keeps a new tab from inheriting the saves of an old one on the same base.
    const fresh = derivedUri(SLOT_SCHEME, title, slot).with({ fragment: `${Date.now()}` });
    const open = allTabs().flatMap((tab) => uriOfTab(tab) ?? []);
    for (const other of open.filter(({ scheme }) => scheme === SLOT_SCHEME)) {
      if (queryOf(other).uri !== uri) continue;
      // A new generation may give the unit another ID, and another tab may have changed its text.
      const hasSameTitle = other.path === fresh.path;
      const hasSameText = (await this.read(other).catch(() => undefined)) === text;
      if (hasSameTitle && hasSameText && isDirty(other)) {
        await reveal(other);
        return;
      }
      if ((hasSameTitle || hasSameText) && !isDirty(other)) {
        await window.tabGroups.close(textTabsOf(other));
      }
    }
    await reveal(fresh);
  }
}
