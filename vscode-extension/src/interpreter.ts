import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { EventEmitter, LogOutputChannel } from "vscode";
import { configuredPython } from "./settings";

/** An agent can write to the working directory, so Python must load nothing from outside. */
export const ISOLATED = ["-I", "-S"];

const PROBE_MILLISECONDS = 30_000;
const VERSIONS = ["3.14", "3.13", "3.12", "3.11"];

export class NoInterpreterError extends Error {}

function candidates(): string[][] {
  if (process.platform === "win32") {
    return [...VERSIONS.map((version) => ["py", `-${version}`]), ["python"], ["python3"]];
  }
  const onPath = ["python3", "python", ...VERSIONS.map((version) => `python${version}`)];
  // An editor started from the desktop may lack the shell's PATH.
  const usual = ["/opt/homebrew/bin/python3", "/usr/local/bin/python3", "/usr/bin/python3"];
  return [...onPath, ...usual].map((command) => [command]);
}

/** The first Python that can load the packages in `bundle`. A configured one is the only choice. */
async function findInterpreter(bundle: string, log: LogOutputChannel): Promise<string> {
  const configured = configuredPython();
  for (const [command = "", ...options] of configured ? [[configured]] : candidates()) {
    const name = [command, ...options].join(" ");
    try {
      const { stdout } = await promisify(execFile)(command, [...options, ...ISOLATED, "probe.py"], {
        cwd: bundle,
        timeout: PROBE_MILLISECONDS,
      });
      const found = JSON.parse(stdout) as { executable: string; version: string };
      log.info(`Python: using ${name}, which is ${found.version} at ${found.executable}`);
      return found.executable;
    } catch (error) {
      const { stderr, message } = error as Error & { stderr?: string };
      log.info(`Python: passing over ${name}: ${stderr?.trim() || message}`);
    }
  }
  throw new NoInterpreterError(
    configured
      ? `ctxls needs Python 3.11 to 3.14, and cannot use ${configured}. Change or clear the setting ctxls.python.`
      : "ctxls needs Python 3.11 to 3.14, and found none. Install one (it needs no packages), or name it in the setting ctxls.python.",
  );
}

/** The search is made once, for the server and for the terminals' `ctxls`. */
export class Interpreter {
  private readonly emitter = new EventEmitter<string>();
  private found: Promise<string> | undefined;
  readonly onDidFind = this.emitter.event;

  constructor(
    private readonly bundle: string,
    private readonly log: LogOutputChannel,
  ) {}

  find(): Promise<string> {
    return (this.found ??= findInterpreter(this.bundle, this.log).then((python) => {
      this.emitter.fire(python);
      return python;
    }));
  }

  forget(): void {
    this.found = undefined;
  }
}
