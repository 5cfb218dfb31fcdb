import { EventEmitter, Uri } from "vscode";
import { Status } from "./protocol";
import { Server } from "./server";
import { sourceOf } from "./uris";

export interface StatusChange {
  uri: Uri;
  status: Status;
  previous: Status | undefined;
}

/** The latest status of each live file, whichever scheme it is open under. */
export class Statuses {
  private readonly byPath = new Map<string, Status>();
  private readonly emitter = new EventEmitter<StatusChange>();

  readonly onDidChange = this.emitter.event;

  constructor(server: Server) {
    server.onDidSendStatus((status) => {
      const uri = Uri.parse(status.uri);
      const previous = this.of(uri);
      this.byPath.set(uri.fsPath, status);
      this.emitter.fire({ uri, status, previous });
    });
  }

  of(uri: Uri): Status | undefined {
    return this.byPath.get(uri.fsPath);
  }

  /** Ends a message with the name of the conversation that it is about. */
  about(uri: Uri, message: string): string {
    const name = this.of(sourceOf(uri) ?? uri)?.name;
    return name ? `${message} Conversation: ${name}` : message;
  }
}
