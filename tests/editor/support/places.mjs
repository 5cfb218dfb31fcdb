import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const CHECKOUT = fileURLToPath(new URL("../../..", import.meta.url));
export const EXTENSION = join(CHECKOUT, "vscode-extension");
export const VSIX = join(EXTENSION, "dist", `ctxls-${process.platform}-${process.arch}.vsix`);
export const PYTHON = join(CHECKOUT, ".venv", "bin", "python");

/** Keeps the server and the command line away from the user's own agents. */
export function privateEnvironment(root) {
  return {
    PATH: process.env.PATH,
    LANG: "C.UTF-8",
    HOME: join(root, "home"),
    TMPDIR: join(root, "tmp"),
    CTXLS_STATE_DIR: join(root, "state"),
    PRIME_AGENT_CODING_AGENT_DIR: join(root, "prime"),
    PI_CODING_AGENT_DIR: join(root, "pi"),
  };
}
