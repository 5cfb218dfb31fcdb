import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { Disposable, ExtensionContext, LogOutputChannel } from "vscode";
import { Interpreter, ISOLATED } from "../interpreter";
import { messageOf } from "../notifications";

function launcher(words: string[]): { name: string; script: string } {
  if (process.platform === "win32") {
    const quoted = words.map((word) => `"${word.replaceAll("%", "%%")}"`);
    return { name: "ctxls.cmd", script: `@${quoted.join(" ")} %*\r\n` };
  }
  const quoted = words.map((word) => `'${word.replaceAll("'", "'\\''")}'`);
  return { name: "ctxls", script: `#!/bin/sh\nexec ${quoted.join(" ")} "$@"\n` };
}

/** Puts the bundled `ctxls` on the PATH of the editor's terminals. */
export function registerCommandLine(
  context: ExtensionContext,
  interpreter: Interpreter,
  log: LogOutputChannel,
): Disposable {
  const folder = join(context.globalStorageUri.fsPath, "bin");
  const variables = context.environmentVariableCollection;
  variables.description = "Adds the `ctxls` command";
  // A login shell may set PATH anew, and shell integration runs after that.
  const moments = { applyAtProcessCreation: true, applyAtShellIntegration: true };
  variables.prepend("PATH", folder + delimiter, moments);

  function install(python: string): void {
    const entry = context.asAbsolutePath(join("python", "launch.py"));
    const { name, script } = launcher([python, ...ISOLATED, entry]);
    // Another window's terminal may be reading the old script.
    const temporary = join(folder, `.${name}.${process.pid}`);
    try {
      mkdirSync(folder, { recursive: true });
      writeFileSync(temporary, script, { mode: 0o700 });
      renameSync(temporary, join(folder, name));
    } catch (error) {
      log.error(`The ctxls command could not be installed: ${messageOf(error)}`);
    }
  }

  const listener = interpreter.onDidFind(install);
  // The log says why there is no Python, and the server tells the person once it is needed.
  interpreter.find().catch(() => undefined);
  return listener;
}
