import { Disposable, Uri, window, workspace } from "vscode";
import { Server } from "../server";
import { Statuses } from "../statuses";
import { openDocumentAt, uriOfTab } from "../tabs";
import { GUARDED_SCHEME, looksLive } from "../uris";
import { Bases } from "./bases";
import { Follower } from "./follower";
import { ForwardingFileSystem } from "./forwardingFileSystem";
import { Era } from "./lineage";
import { isWritten, Saves } from "./saves";

const NO_BASE =
  "ctxls does not know which version this text came from, so it cannot merge it. " +
  "Copy your changes, revert the file and make them again.";

/** Live files under the guarded scheme. The server validates, merges and writes. */
export class LiveFileSystem extends ForwardingFileSystem {
  private readonly eraAtSave = new Map<string, Era | undefined>();
  private readonly writeCounts = new Map<string, number>();
  readonly follower: Follower;

  constructor(
    private readonly server: Server,
    private readonly bases: Bases,
    private readonly saves: Saves,
  ) {
    super();
    this.follower = new Follower(bases, (uri) => this.touch(uri));
  }

  register(statuses: Statuses): Disposable {
    return Disposable.from(
      this.follower,
      workspace.registerFileSystemProvider(GUARDED_SCHEME, this, { isCaseSensitive: true }),
      workspace.onWillSaveTextDocument(({ document: { uri } }) => {
        if (uri.scheme === GUARDED_SCHEME)
          this.eraAtSave.set(uri.toString(), this.bases.eraOf(uri));
      }),
      // VS Code has just marked the buffer clean, though the file may hold more after a merge.
      workspace.onDidSaveTextDocument(({ uri }) => {
        if (uri.scheme !== GUARDED_SCHEME) return;
        if (this.saves.wasAutomatic(uri)) this.follower.follow(uri);
        else this.follower.followNow(uri);
      }),
      statuses.onDidChange(({ uri, status, previous }) => {
        const isNew = status.version !== null && status.version !== previous?.version;
        if (isNew) this.follower.follow(uri.with({ scheme: GUARDED_SCHEME }));
      }),
      window.tabGroups.onDidChangeTabs(({ changed }) => {
        for (const uri of changed.filter((tab) => !tab.isDirty).map(uriOfTab)) {
          if (uri?.scheme === GUARDED_SCHEME) this.remind(uri);
        }
      }),
    );
  }

  protected isOurs(uri: Uri): boolean {
    return looksLive(uri) || this.bases.eraOf(uri) !== undefined;
  }

  protected async read(uri: Uri): Promise<string> {
    const writeCount = this.writeCountOf(uri);
    const { text, base, changes } = await this.server.request("ctxls/read", {
      uri: uri.toString(),
    });
    // A read that a save overtook may hold the text from before that save.
    if (this.writeCountOf(uri) === writeCount) this.bases.served(uri, text, base);
    if (changes) this.follower.expect(uri, changes);
    return text;
  }

  protected async write(uri: Uri, text: string): Promise<void> {
    const era = this.bases.eraOf(uri);
    if (!era) throw new Error(NO_BASE);
    if (this.wasOvertaken(uri, text, era)) return;
    await this.saves.submit(uri, text, async (overrides, cursors) => {
      const [{ base }, earlier] = [era, this.bases.unsavedChangesOf(uri)];
      const draft = { uri: uri.toString(), text, base, earlier, cursors };
      const result = await this.server.request("ctxls/write", { ...draft, ...overrides });
      // A save that waits may have written all but the turn being typed.
      if (isWritten(result.status) || result.base !== base) {
        this.writeCounts.set(uri.toString(), this.writeCountOf(uri) + 1);
        await this.bases.rebase(uri, era, result.base, earlier);
      }
      return result;
    });
  }

  private writeCountOf(uri: Uri): number {
    return this.writeCounts.get(uri.toString()) ?? 0;
  }

  /**
   * A reload, or the undoing of one, can fall between VS Code's snapshot and this write. The text
   * then belongs to another base. Skipping it is safe: a buffer that changed while it was being
   * saved stays dirty.
   */
  private wasOvertaken(uri: Uri, text: string, era: Era): boolean {
    const eraAtSave = this.eraAtSave.get(uri.toString()) ?? era;
    this.eraAtSave.delete(uri.toString());
    return eraAtSave !== era && text !== openDocumentAt(uri)?.getText();
  }
}
