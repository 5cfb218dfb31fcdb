/**
 * Which base a buffer descends from.
 *
 * VS Code puts each reload on the undo stack, so the stack falls into eras: one for the text as
 * opened, and one after each reload. Each era has its own base. Undoing a reload returns to the
 * earlier era, where the agent's newer turns are unseen rather than deleted. Deleting those turns
 * by hand gives the same text but stays in the era, and so is saved as a deletion.
 *
 * Texts are known here only by their digests.
 */

export interface Era {
  base: string;
  /** The texts on either side of the reload that began this era. */
  before?: string;
  after?: string;
}

export interface StoredLineage {
  eras: Era[];
  index: number;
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

  edited(): void {
    this.text = undefined;
    this.stored.eras.length = this.stored.index + 1;
  }

  reloaded(era: Required<Era>): void {
    this.edited();
    this.stored.index = this.stored.eras.push(era) - 1;
    this.text = era.after;
  }

  undone(text: string): void {
    const { before, after } = this.era;
    if (this.stored.index > 0 && this.text === after && text === before) this.stored.index -= 1;
    this.text = text;
  }

  redone(text: string): void {
    const next = this.stored.eras[this.stored.index + 1];
    if (next && this.text === next.before && text === next.after) this.stored.index += 1;
    this.text = text;
  }

  /** The eras within `reach` of the present one. */
  toStored(reach: number): StoredLineage {
    const { eras, index } = this.stored;
    const first = Math.max(0, index - reach);
    return { eras: eras.slice(first, index + reach + 1), index: index - first };
  }
}
