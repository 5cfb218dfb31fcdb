/**
 * Which base a buffer descends from.
 *
 * VS Code puts each reload on the undo stack, so the stack falls into eras: one for the text as
 * opened, and one after each reload. Each era has its own base. Undoing a reload returns to the
 * earlier era, where the agent's newer turns are unseen rather than deleted. Deleting those turns
 * by hand gives the same text but stays in the era, and so is saved as a deletion.
 *
 * An edit that was saved in one era may be undone, and the era left, before the next save. That
 * change is remembered, and goes with the next save.
 *
 * Texts are known here only by their digests.
 */

import { StoredChange } from "../protocol";

export interface Era {
  base: string;
  /** The base when the era began, and when a reload ended it. */
  firstBase?: string;
  lastBase?: string;
  /** The texts on either side of the reload that began this era. */
  before?: string;
  after?: string;
}

export interface StoredLineage {
  eras: Era[];
  index: number;
  unsaved?: StoredChange[];
}

export class Lineage {
  /** The buffer's text, unless it was last changed by typing, which can never precede a crossing. */
  private text: string | undefined;

  constructor(
    private readonly stored: StoredLineage,
    text: string,
  ) {
    this.text = text;
  }

  static startingAt(base: string, text: string): Lineage {
    return new Lineage({ eras: [{ base }], index: 0 }, text);
  }

  get era(): Era {
    return this.stored.eras[this.stored.index] as Era;
  }

  /** The changes that were made in other eras since the last save. */
  get unsaved(): StoredChange[] {
    return this.stored.unsaved ?? [];
  }

  settled(changes: StoredChange[]): void {
    this.stored.unsaved = this.unsaved.filter((change) => !changes.includes(change));
  }

  edited(): void {
    this.text = undefined;
    this.stored.eras.length = this.stored.index + 1;
  }

  reloaded(era: { base: string; before: string; after: string }): void {
    this.edited();
    this.settled(this.unsaved);
    this.era.lastBase = this.era.base;
    this.stored.index = this.stored.eras.push({ ...era, firstBase: era.base }) - 1;
    this.text = era.after;
  }

  undone(text: string): void {
    const { before, after } = this.era;
    if (this.stored.index > 0 && this.text === after && text === before)
      this.cross(-1, this.era.firstBase);
    this.text = text;
  }

  redone(text: string): void {
    const next = this.stored.eras[this.stored.index + 1];
    if (next && this.text === next.before && text === next.after) this.cross(1, this.era.lastBase);
    this.text = text;
  }

  /** The eras within `reach` of the present one. */
  toStored(reach: number): StoredLineage {
    const { eras, index } = this.stored;
    const first = Math.max(0, index - reach);
    return {
      eras: eras.slice(first, index + reach + 1),
      index: index - first,
      unsaved: this.unsaved,
    };
  }

  /** `edge` names the text at which the buffer leaves the present era. */
  private cross(step: number, edge: string | undefined): void {
    if (edge !== undefined && edge !== this.era.base) {
      this.stored.unsaved = [...this.unsaved, { base: this.era.base, draft: edge }];
      this.era.base = edge;
    }
    this.stored.index += step;
  }
}
