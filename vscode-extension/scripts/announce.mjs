/** Reads code-server's log on standard input, and prints the address that opens the demo's file. */

import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const [path, password] = process.argv.slice(2);

for await (const line of createInterface({ input: process.stdin })) {
  const host = /listening on http:\/\/([^/]+)/.exec(line)?.[1];
  if (!host) continue;
  const payload = JSON.stringify([
    ["openFile", `vscode-remote://${host}${pathToFileURL(path).pathname}`],
  ]);
  console.log(`Open http://${host}/?payload=${encodeURIComponent(payload)}`);
  console.log(`The password is ${password}. Ctrl+C stops the editor.`);
}
