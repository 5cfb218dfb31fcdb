/**
 * A code action is made for one version of the buffer, and the agent's turns may arrive while its
 * menu is open. VS Code would apply the old edit all the same, so the action is looked up again.
 */

import {
  CodeAction,
  Command,
  commands,
  Disposable,
  Range,
  TextDocument,
  workspace,
  WorkspaceEdit,
} from "vscode";
import { Middleware } from "vscode-languageclient/node";
import { registerCommand } from "../notifications";
import { Commands } from "../protocol";
import type { Server } from "../server";
import { EditQueue } from "./editQueue";

const APPLY = "ctxls.applyCodeAction";
const CHANGED = "The text has changed since that was offered, so nothing was done.";

interface Offered {
  document: TextDocument;
  version: number;
  range: Range;
  /** The first line of the range. */
  line: string;
  title: string;
  edit?: WorkspaceEdit;
  command?: Command;
}

export const deferCodeActions: Middleware["provideCodeActions"] = async (...request) => {
  const [document, range, context, token, next] = request;
  const place = {
    document,
    version: document.version,
    range,
    line: document.lineAt(range.start).text,
  };
  const actions = await next(document, range, context, token);
  for (const action of (actions ?? []).filter((each) => each instanceof CodeAction)) {
    const { title, edit, command } = action;
    if (!edit && command?.command !== "ctxls.edit") continue;
    const offered: Offered = { ...place, title, edit, command };
    action.edit = undefined;
    action.command = { title, command: APPLY, arguments: [offered] };
  }
  return actions;
};

async function current(offered: Offered): Promise<Offered | undefined> {
  const { document, version, range, line, title } = offered;
  if (document.version === version) return offered;
  if (document.lineAt(document.validatePosition(range.start)).text !== line) return undefined;
  const actions = await commands.executeCommand<CodeAction[]>(
    "vscode.executeCodeActionProvider",
    document.uri,
    range,
  );
  const same = actions.find((each) => each.title === title && each.command?.command === APPLY);
  return same?.command?.arguments?.[0] as Offered | undefined;
}

export function registerCodeActions(server: Server, queue: EditQueue): Disposable {
  async function apply(offered: Offered): Promise<void> {
    const action = await current(offered);
    if (action?.version !== offered.document.version) throw new Error(CHANGED);
    if (action.command)
      await server.execute(
        "ctxls.edit",
        action.command.arguments?.[0] as Commands["ctxls.edit"][0],
      );
    if (action.edit && !(await workspace.applyEdit(action.edit))) throw new Error(CHANGED);
  }

  return registerCommand(APPLY, (offered: Offered) =>
    queue.run(offered.document, () => apply(offered)),
  );
}
