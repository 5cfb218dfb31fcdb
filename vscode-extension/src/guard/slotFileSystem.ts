import { CodeAction, commands, Disposable, Memento, Uri, window, workspace } from "vscode";
import { registerCommand } from "../notifications";
import { Slot } from "../protocol";
import { Server } from "../server";
import { reveal } from "../tabs";
import { derivedUri, queryOf, SLOT_SCHEME } from "../uris";
import { ForwardingFileSystem } from "./forwardingFileSystem";
import { RecentStore } from "./recentStore";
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

  protected async read(uri: Uri): Promise<string> {
    return (await this.server.request("ctxls/readText", this.slotOf(uri))).text;
  }

  protected async write(uri: Uri, text: string): Promise<void> {
    const base = await this.saves.submit(uri, (overrides) =>
      this.server.request("ctxls/writeText", { ...this.slotOf(uri), text, ...overrides }),
    );
    await this.bases.set(uri, base);
  }

  private slotOf(uri: Uri): PinnedSlot {
    const opened = queryOf(uri) as PinnedSlot;
    const { entry, part } = opened;
    return { uri: opened.uri, entry, part, base: this.bases.get(uri) ?? opened.base };
  }

  private async open({ uri, entry, part }: Slot): Promise<void> {
    const { title, base } = await this.server.request("ctxls/readText", { uri, entry, part });
    const wanted: PinnedSlot = { uri, entry, part, base };
    const existing = workspace.textDocuments.find(
      (document) =>
        document.uri.scheme === SLOT_SCHEME &&
        JSON.stringify(this.slotOf(document.uri)) === JSON.stringify(wanted),
    );
    // The fragment keeps a new tab from inheriting the saves of an old one on the same base.
    await reveal(
      existing?.uri ?? derivedUri(SLOT_SCHEME, title, wanted).with({ fragment: `${Date.now()}` }),
    );
  }
}
