import { Disposable } from "vscode";
import { registerCommand } from "../notifications";
import { Server } from "../server";
import { reveal } from "../tabs";
import { liveUriForPath } from "../uris";

export function registerDemo(server: Server): Disposable {
  return registerCommand("ctxls.openDemo", async () => {
    const { path } = await server.request("ctxls/demo", {});
    await reveal(liveUriForPath(path));
  });
}
