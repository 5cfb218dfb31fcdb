import { createHash } from "node:crypto";
import {
  Disposable,
  EventEmitter,
  Memento,
  TextDocument,
  TextDocumentChangeEvent,
  TextDocumentChangeReason,
  Uri,
  workspace,
} from "vscode";
import { StoredChange } from "../protocol";
import { openDocumentAt } from "../tabs";
import { GUARDED_SCHEME } from "../uris";
import { Era, Lineage, StoredLineage } from "./lineage";
import { RecentStore } from "./recentStore";

/** The undo stack outlives a restart of the extension host, so some eras are stored as well. */
const STORED_ERAS = 50;

/** A text that VS Code has read, and may or may not put into the buffer. */
interface Offer {
  base: string;
  before: string | undefined;
  after: string;
}

export type BufferChange = TextDocumentChangeEvent & { isReload: boolean };

/** Blind to line ends, which VS Code normalises on loading. */
function digest(text: string): string {
  return createHash("sha256").update(text.replace(/\r\n?/g, "\n")).digest("base64");
}

/** Follows each guarded buffer's lineage through VS Code's events. */
export class Bases implements Disposable {
  private readonly lineages = new Map<string, Lineage>();
  private readonly offers = new Map<string, Offer[]>();
  private readonly store: RecentStore<StoredLineage>;
  private readonly listeners = Disposable.from(
    workspace.onDidOpenTextDocument((document) => this.opened(document)),
    workspace.onDidChangeTextDocument((event) => this.changed(event)),
  );

  private readonly emitter = new EventEmitter<BufferChange>();
  readonly onDidChangeBuffer = this.emitter.event;

  constructor(memento: Memento) {
    this.store = new RecentStore(memento, "lineages");
    workspace.textDocuments.forEach((document) => this.opened(document));
  }

  eraOf(uri: Uri): Era | undefined {
    return this.lineages.get(uri.toString())?.era;
  }

  unsavedChangesOf(uri: Uri): StoredChange[] {
    return this.lineages.get(uri.toString())?.unsaved ?? [];
  }

  /** A read alone moves no base: diffs read too, and VS Code drops a read that typing overtook. */
  served(uri: Uri, text: string, base: string): void {
    const document = openDocumentAt(uri);
    const offer = { base, before: document && digest(document.getText()), after: digest(text) };
    const era = this.eraOf(uri);
    if (era && offer.before === offer.after) {
      void this.rebase(uri, era, base, this.unsavedChangesOf(uri));
    } else {
      this.offers.set(uri.toString(), [...(this.offers.get(uri.toString()) ?? []), offer]);
    }
  }

  /** Takes the era, because the buffer may have left it while the write was under way. */
  async rebase(uri: Uri, era: Era, base: string, saved: StoredChange[]): Promise<void> {
    era.base = base;
    this.lineages.get(uri.toString())?.settled(saved);
    // Typing the text of an older offer would pass for a reload, and the save would skip the edit.
    this.offers.delete(uri.toString());
    await this.persist(uri);
  }

  dispose(): void {
    this.listeners.dispose();
  }

  private opened(document: TextDocument): void {
    const { uri } = document;
    if (uri.scheme !== GUARDED_SCHEME) return;
    const text = digest(document.getText());
    const offer = this.takeOffer(uri, text);
    const stored = this.store.get(uri);
    if (offer) {
      this.lineages.set(uri.toString(), Lineage.startingAt(offer.base, text));
      void this.persist(uri);
    } else if (stored && !this.lineages.has(uri.toString())) {
      this.lineages.set(uri.toString(), new Lineage(stored, text));
    }
  }

  private changed(event: TextDocumentChangeEvent): void {
    const { document, contentChanges, reason } = event;
    const { uri } = document;
    const lineage = this.lineages.get(uri.toString());
    if (!lineage || contentChanges.length === 0) return;
    const era = lineage.era;
    let isReload = false;
    if (reason === TextDocumentChangeReason.Undo) {
      lineage.undone(digest(document.getText()));
    } else if (reason === TextDocumentChangeReason.Redo) {
      lineage.redone(digest(document.getText()));
    } else {
      const offer =
        this.offers.has(uri.toString()) && this.takeOffer(uri, digest(document.getText()));
      if (offer) lineage.reloaded({ ...offer, before: offer.before ?? "" });
      else lineage.edited();
      isReload = Boolean(offer);
    }
    this.emitter.fire({ ...event, isReload });
    if (lineage.era !== era) void this.persist(uri);
  }

  /** The offer that the buffer now equals. Any other text means that VS Code has dropped them. */
  private takeOffer(uri: Uri, text: string): Offer | undefined {
    const offers = this.offers.get(uri.toString()) ?? [];
    const index = offers.findLastIndex((offer) => offer.after === text);
    // A reload that changes the line ends announces that first, with the old text.
    const open =
      index < 0 ? offers.filter((offer) => offer.before === text) : offers.slice(index + 1);
    if (open.length > 0) this.offers.set(uri.toString(), open);
    else this.offers.delete(uri.toString());
    return offers[index];
  }

  private async persist(uri: Uri): Promise<void> {
    const lineage = this.lineages.get(uri.toString());
    if (lineage) await this.store.set(uri, lineage.toStored(STORED_ERAS));
  }
}
