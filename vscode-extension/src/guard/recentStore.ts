import { Memento, Uri } from "vscode";

const KEPT_DOCUMENTS = 100;

/**
 * A value for each recently used document, which outlives the window as a dirty buffer does.
 * Closing a document removes nothing, since a change of language looks like a close too.
 */
export class RecentStore<Value> {
  private readonly values: Map<string, Value>;

  constructor(
    private readonly memento: Memento,
    private readonly key: string,
  ) {
    this.values = new Map(memento.get<[string, Value][]>(key, []));
  }

  get(uri: Uri): Value | undefined {
    return this.values.get(uri.toString());
  }

  async set(uri: Uri, value: Value): Promise<void> {
    this.values.delete(uri.toString());
    this.values.set(uri.toString(), value);
    await this.persist();
  }

  async delete(uri: Uri): Promise<void> {
    this.values.delete(uri.toString());
    await this.persist();
  }

  private async persist(): Promise<void> {
    await this.memento.update(this.key, [...this.values].slice(-KEPT_DOCUMENTS));
  }
}
