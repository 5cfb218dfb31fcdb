import {
  Disposable,
  EventEmitter,
  FileChangeEvent,
  FileChangeType,
  FileStat,
  FileSystemError,
  FileSystemProvider,
  FileType,
  Uri,
} from "vscode";
import { inert } from "../inert";
import { messageOf } from "../notifications";

function unsupported(): never {
  throw FileSystemError.NoPermissions("A live context can only be read and saved.");
}

/** What both guarded schemes share: files that can be read and written as text, and no more. */
export abstract class ForwardingFileSystem implements FileSystemProvider {
  private readonly emitter = new EventEmitter<FileChangeEvent[]>();
  private readonly modified = new Map<string, number>();
  /** Later than any time that a restored buffer remembers. */
  private readonly started = Date.now();

  readonly onDidChangeFile = this.emitter.event;
  readonly readDirectory = unsupported;
  readonly createDirectory = unsupported;
  readonly delete = unsupported;
  readonly rename = unsupported;

  protected abstract read(uri: Uri): Promise<string>;
  protected abstract write(uri: Uri, text: string): Promise<void>;

  /** With a size that changed, VS Code would raise its own conflict and never call `writeFile`. */
  stat(uri: Uri): FileStat {
    const mtime = this.modified.get(uri.toString()) ?? this.started;
    return { type: FileType.File, ctime: 0, mtime, size: 1 };
  }

  async readFile(uri: Uri): Promise<Uint8Array> {
    try {
      return new TextEncoder().encode(await this.read(uri));
    } catch (error) {
      // Never FileNotFound, on which VS Code would offer to create the host's file.
      throw FileSystemError.Unavailable(inert(messageOf(error)));
    }
  }

  async writeFile(uri: Uri, content: Uint8Array): Promise<void> {
    await this.write(uri, new TextDecoder("utf-8", { fatal: true }).decode(content));
  }

  watch(): Disposable {
    return Disposable.from();
  }

  /** Makes VS Code reload the buffer if it is clean, keeping its cursor and undo stack. */
  touch(uri: Uri): void {
    this.modified.set(uri.toString(), Math.max(Date.now(), this.stat(uri).mtime + 1));
    this.remind(uri);
  }

  /** Makes VS Code catch up with a touch that it ignored while the buffer was dirty. */
  remind(uri: Uri): void {
    this.emitter.fire([{ type: FileChangeType.Changed, uri }]);
  }
}
