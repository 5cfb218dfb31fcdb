import { EventEmitter, Uri } from "vscode";
import { Status } from "./protocol";
import { Server } from "./server";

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
}
