/** A VS Code of its own, with the built .vsix installed, shown in Chromium. */

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { EXTENSION, VSIX } from "./places.mjs";
import { PATIENCE_MILLISECONDS } from "./waits.mjs";

const { chromium } = createRequire(join(EXTENSION, "package.json"))("playwright-core");

export async function addressOf(server) {
  for await (const line of createInterface({ input: server.stdout })) {
    const address = /http:\/\/127\.0\.0\.1:\d+\S*/.exec(line)?.[0];
    if (address) {
      server.stdout.resume();
      return address;
    }
  }
  throw new Error("code-server ended before it listened.");
}

/** Ends a process that was started `detached`, with all that it started. */
export async function stopGroup(leader) {
  if (leader.exitCode !== null) return;
  process.kill(-leader.pid, "SIGKILL");
  await once(leader, "exit");
}

export function startCodeServer(root, environment, asksForTrust) {
  const editors = process.env.CTXLS_TEST_EDITORS;
  const node = join(editors, "bin", "node");
  const common = [
    join(editors, "share/code-server/out/node/entry.js"),
    "--config=/dev/null",
    `--user-data-dir=${join(root, "profile")}`,
    `--extensions-dir=${join(root, "extensions")}`,
  ];
  // Without VSCODE_CLI, VS Code would replace PATH by that of a login shell.
  const env = { ...environment, EXTENSIONS_GALLERY: "{}", VSCODE_CLI: "1" };
  execFileSync(node, [...common, `--install-extension=${VSIX}`], { env, stdio: "pipe" });
  const serving = [
    "--bind-addr=127.0.0.1:0",
    "--auth=none",
    "--disable-proxy",
    "--disable-telemetry",
    "--disable-update-check",
    ...(asksForTrust ? [] : ["--disable-workspace-trust"]),
  ];
  const stdio = ["ignore", "pipe", "ignore"];
  return spawn(node, [...common, ...serving], { env, stdio, detached: true });
}

export async function openPage(viewport = { width: 1400, height: 1000 }) {
  const browser = await chromium.launch({
    executablePath: execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
    args: ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
  const page = await browser.newPage({ viewport });
  page.setDefaultTimeout(PATIENCE_MILLISECONDS);
  page.on("dialog", (dialog) => dialog.dismiss());
  return { browser, page };
}

export async function pictureFailure(page, context) {
  const path = join(EXTENSION, "dist", "failures", `${context.name.replace(/\W+/g, "-")}.png`);
  await page.screenshot({ path });
  context.diagnostic(`Screenshot: ${path}`);
}
