import { CodeAction, commands, Disposable, Memento, Uri, window, workspace } from "vscode";
import { inert } from "../inert";
import { confirm, registerCommand } from "../notifications";
import { Slot } from "../protocol";
import { Server } from "../server";
import { allTabs, isDirty, reveal, textTabsOf, uriOfTab } from "../tabs";
import { derivedUri, queryOf, SLOT_SCHEME } from "../uris";
import { ForwardingFileSystem } from "./forwardingFileSystem";
import { RecentStore } from "./recentStore";
import { saveIfModified } from "./saveCommands";
import { isWritten, Saves } from "./saves";

const OPEN_TEXT = "ctxls.openText";
const BEING_TYPED = {
  status: "waiting",
  typed: "this text",
  message: "What you type here reaches the agent when the focus leaves this tab, or at Save.",
} as const;

/** A new generation renumbers every unit, so an entry means something only within its base. */
interface PinnedSlot extends Slot {
  base: string;
}

async function slotAtCursor(): Promise<Slot | undefined> {
  const editor = window.activeTextEditor;
  const actions =
    editor &&
    (await commands.executeCommand<CodeAction[]>(
      "vscode.executeCodeActionProvider",
      editor.document.uri,
      editor.selection,
    ));
  const slots = (actions ?? []).flatMap(({ title, command }) =>
    command?.command === OPEN_TEXT
      ? [{ label: inert(title), slot: command.arguments?.[0] as Slot }]
      : [],
  );
  if (slots.length === 0)
    throw new Error("Put the cursor in a call's arguments, or in a slot, first.");
  const title = "Edit as Plain Text";
  return (slots.length > 1 ? await window.showQuickPick(slots, { title }) : slots[0])?.slot;
}

/** The slots of a CONTEXT.json and the string arguments of calls, each as plain text in a tab of its own. */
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
      registerCommand(OPEN_TEXT, async (given?: Slot) => {
        const slot = given ?? (await slotAtCursor());
        if (slot) await this.open(slot);
      }),
    );
  }

  protected isOurs(uri: Uri): boolean {
    return uri.query !== "" && /\.(json|txt)\/[^/]+$/i.test(uri.path);
  }

  protected async read(uri: Uri): Promise<string> {
    return (await this.server.request("ctxls/readText", this.slotOf(uri))).text;
  }

  protected async write(uri: Uri, text: string): Promise<void> {
    await this.saves.submit(uri, text, async (overrides, cursors) => {
      const slot = this.slotOf(uri);
      if (cursors.length > 0) return { ...BEING_TYPED, base: slot.base };
      const result = await this.server.request("ctxls/writeText", { ...slot, text, ...overrides });
      if (isWritten(result.status)) await this.bases.set(uri, result.base);
      return result;
    });
  }

  private slotOf(uri: Uri): PinnedSlot {
    const opened = queryOf(uri) as PinnedSlot;
    return { ...opened, base: this.bases.get(uri) ?? opened.base };
  }

  /** A slot's save carries only its own change, so the text around it must be in the file. */
  private async saveFirst(live: Uri): Promise<boolean> {
    if (!isDirty(live)) return true;
    const detail = "That text is saved straight into the file, which lacks your other changes.";
    const isAgreed = await confirm("Save the context first?", detail, "Save");
    return isAgreed && saveIfModified(this.server, this.saves, live);
  }

  private async open(address: Slot): Promise<void> {
    const { uri } = address;
    const { title, text, base } = await this.server.request("ctxls/readText", address);
    if (!(await this.saveFirst(Uri.parse(uri)))) return;
    const slot: PinnedSlot = { ...address, base };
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
