/** Builds dist/ctxls-TARGET.vsix for each target named, for `all`, or else for this machine. */

import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { createVSIX } from "@vscode/vsce";
import { bundle } from "./bundle.mjs";
import { buildServerWheel, installServer, installTools, PLATFORMS } from "./wheels.mjs";

const root = fileURLToPath(new URL("..", import.meta.url));
const project = join(root, "..");
const SHIPPED = [
  "package.json",
  "README.md",
  "media",
  "python/launch.py",
  "python/probe.py",
  "python/install_launcher.py",
];

function chosenTargets(words) {
  if (words.includes("all")) return Object.keys(PLATFORMS);
  const targets = words.length > 0 ? words : [`${process.platform}-${process.arch}`];
  const unknown = targets.find((target) => !Object.hasOwn(PLATFORMS, target));
  if (unknown) {
    console.error(
      `No such target: ${unknown}. Choose from all, ${Object.keys(PLATFORMS).join(", ")}.`,
    );
    process.exit(2);
  }
  return targets;
}

const targets = chosenTargets(process.argv.slice(2));
const scratch = mkdtempSync(join(tmpdir(), "ctxls-package-"));
try {
  const stage = join(scratch, "extension");
  for (const name of SHIPPED) cpSync(join(root, name), join(stage, name), { recursive: true });
  cpSync(join(project, "grammar"), join(stage, "grammar"), { recursive: true });
  writeFileSync(join(stage, ".vscodeignore"), "");
  await bundle(root, stage);
  const wheel = buildServerWheel(project, join(scratch, "wheel"));
  const tools = installTools(join(scratch, "tools"));
  mkdirSync(join(root, "dist"), { recursive: true });
  for (const target of targets) {
    const packages = join(stage, "python", "packages");
    rmSync(packages, { recursive: true, force: true });
    installServer(wheel, target, packages, tools);
    await createVSIX({
      cwd: stage,
      target,
      packagePath: join(root, "dist", `ctxls-${target}.vsix`),
      dependencies: false,
      allowMissingRepository: true,
      skipLicense: true,
      // Only listed files are staged, and scanning the wheels for secrets takes a minute.
      allowPackageAllSecrets: true,
      allowPackageEnvFile: true,
    });
  }
} finally {
  rmSync(scratch, { recursive: true });
}
