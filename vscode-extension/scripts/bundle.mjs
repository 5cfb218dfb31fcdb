/** Compiles the extension and the map's page. */

import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";

function licencesOf(root, inputs) {
  const folders = inputs.flatMap(
    (path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? [],
  );
  return [...new Set(folders)].sort().map((folder) => {
    const file = readdirSync(join(root, folder)).find((name) => /^licen[cs]e/i.test(name));
    const name = folder.split("node_modules/").at(-1);
    return `${name}\n\n${readFileSync(join(root, folder, file), "utf8")}`;
  });
}

export async function bundle(root, stage) {
  const shared = { absWorkingDir: root, outdir: join(stage, "dist"), bundle: true };
  const { metafile } = await build({
    ...shared,
    entryPoints: ["src/extension.ts"],
    platform: "node",
    external: ["vscode"],
    metafile: true,
  });
  await build({ ...shared, entryPoints: ["webview/map.ts", "webview/map.css"] });
  const licences = licencesOf(root, Object.keys(metafile.inputs));
  writeFileSync(join(stage, "ThirdPartyNotices.txt"), licences.join(`\n${"-".repeat(80)}\n\n`));
}
