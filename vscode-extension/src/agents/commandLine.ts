import { execFileSync } from "node:child_process";
import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { Disposable, ExtensionContext, LogOutputChannel } from "vscode";
import { Interpreter, ISOLATED } from "../interpreter";
import { messageOf } from "../notifications";

function installScript(folder: string, words: string[]): void {
  const quoted = words.map((word) => `'${word.replaceAll("'", "'\\''")}'`);
  // Another window's terminal may be reading the old script.
  const temporary = join(folder, `.ctxls.${process.pid}`);
  mkdirSync(folder, { recursive: true });
  writeFileSync(temporary, `#!/bin/sh\nexec ${quoted.join(" ")} "$@"\n`, { mode: 0o700 });
  renameSync(temporary, join(folder, "ctxls"));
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

  /** It does not return sooner, since whoever waits for the Python may run `ctxls` next. */
  function install(python: string): void {
    const bundled = (name: string) => context.asAbsolutePath(join("python", name));
    try {
      if (process.platform === "win32") {
        const words = [...ISOLATED, bundled("install_launcher.py"), folder];
        execFileSync(python, words, { windowsHide: true });
      } else {
        installScript(folder, [python, ...ISOLATED, bundled("launch.py")]);
      }
    } catch (error) {
      log.error(`The ctxls command could not be installed: ${messageOf(error)}`);
    }
  }

  const listener = interpreter.onDidFind(install);
  // The log says why there is no Python, and the server tells the person once it is needed.
  interpreter.find().catch(() => undefined);
  return listener;
}
