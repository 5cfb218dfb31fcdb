import { existsSync, statSync } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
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
  workspace,
} from "vscode";
import { inert } from "../inert";
import { messageOf } from "../notifications";

function unsupported(): never {
  throw FileSystemError.NoPermissions("A live context can only be read and saved.");
}

/**
 * What both guarded schemes share: files that can be read and written as text, and no more.
 * Save As keeps the scheme, so folders can be listed, and a new file is an ordinary copy on disk.
 */
export abstract class ForwardingFileSystem implements FileSystemProvider {
  private readonly emitter = new EventEmitter<FileChangeEvent[]>();
  private readonly modified = new Map<string, number>();
  private readonly copies = new Set<string>();
  /** Later than any time that a restored buffer remembers. */
  private readonly started = Date.now();

  readonly onDidChangeFile = this.emitter.event;
  readonly createDirectory = unsupported;
  readonly delete = unsupported;
  readonly rename = unsupported;

  /** Whether it is a live file or a slot, even if nothing is on disk. */
  protected abstract isOurs(uri: Uri): boolean;
  protected abstract read(uri: Uri): Promise<string>;
  protected abstract write(uri: Uri, text: string): Promise<void>;

  /** With a size that changed, VS Code would raise its own conflict and never call `writeFile`. */
  stat(uri: Uri): FileStat {
    const mtime = this.modifiedAt(uri);
    const isFolder = !this.isOurs(uri) && this.statOnDisk(uri).isDirectory();
    return { type: isFolder ? FileType.Directory : FileType.File, ctime: 0, mtime, size: 1 };
  }

  readDirectory(uri: Uri): Thenable<[string, FileType][]> {
    return workspace.fs.readDirectory(Uri.file(uri.fsPath));
  }

  async readFile(uri: Uri): Promise<Uint8Array> {
    if (this.copies.has(uri.fsPath)) return readFile(uri.fsPath);
    try {
      return new TextEncoder().encode(await this.read(uri));
    } catch (error) {
      // Never FileNotFound, on which VS Code would offer to create the host's file.
      throw FileSystemError.Unavailable(inert(messageOf(error)));
    }
  }

  async writeFile(uri: Uri, content: Uint8Array): Promise<void> {
    if (!this.isOurs(uri) && !existsSync(uri.fsPath)) this.copies.add(uri.fsPath);
    if (this.copies.has(uri.fsPath)) await writeFile(uri.fsPath, content, { mode: 0o600 });
    else await this.write(uri, new TextDecoder("utf-8", { fatal: true }).decode(content));
  }

  watch(): Disposable {
    return Disposable.from();
  }

  /** Makes VS Code reload the buffer if it is clean, keeping its cursor and undo stack. */
  touch(uri: Uri): void {
    this.modified.set(uri.toString(), Math.max(Date.now(), this.modifiedAt(uri) + 1));
    this.remind(uri);
  }

  /** Makes VS Code catch up with a touch that it ignored while the buffer was dirty. */
  remind(uri: Uri): void {
    this.emitter.fire([{ type: FileChangeType.Changed, uri }]);
  }

  private modifiedAt(uri: Uri): number {
    return this.modified.get(uri.toString()) ?? this.started;
  }

  private statOnDisk(uri: Uri) {
    try {
      return statSync(uri.fsPath);
    } catch {
      throw FileSystemError.FileNotFound(uri);
    }
  }
}
