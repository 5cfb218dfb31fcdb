/** Unpacks the server and its dependencies for one platform, so that any supported Python runs it. */

import { execFileSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const [OLDEST_PYTHON, ...NEWER_PYTHONS] = ["3.11", "3.12", "3.13", "3.14"];

const manylinux = (machine) =>
  ["manylinux2014", "manylinux_2_17", "manylinux_2_28"].map((tag) => `${tag}_${machine}`);

/** The wheel tags that serve each of VS Code's targets. */
export const PLATFORMS = {
  "linux-x64": manylinux("x86_64"),
  "linux-arm64": manylinux("aarch64"),
  "darwin-x64": ["macosx_11_0_x86_64"],
  "darwin-arm64": ["macosx_11_0_arm64"],
  "win32-x64": ["win_amd64"],
};

function pip(...words) {
  execFileSync("python3", ["-m", "pip", "--quiet", "--disable-pip-version-check", ...words], {
    stdio: "inherit",
    env: { ...process.env, PIP_ROOT_USER_ACTION: "ignore" },
  });
}

function install(target, python, folder, ...requirements) {
  pip(
    "install",
    ...PLATFORMS[target].map((tag) => `--platform=${tag}`),
    `--python-version=${python}`,
    `--target=${folder}`,
    "--only-binary=:all:",
    "--no-compile",
    "--no-warn-conflicts",
    ...requirements,
  );
}

/** A backport has no build for the Python whose standard library replaces it. */
function isTooNewFor(metadata, python) {
  const firstUnsupported = /^Requires-Python:.*<\s*3\.(\d+)/m.exec(metadata)?.[1];
  return Number(python.split(".")[1]) >= Number(firstUnsupported ?? Infinity);
}

/** The installed packages that need another build for this Python, as `name==version`. */
function versionBound(folder, python) {
  const read = (name, file) => readFileSync(join(folder, name, file), "utf8");
  return readdirSync(folder)
    .filter((name) => name.endsWith(".dist-info"))
    .filter((name) => /^Tag: cp\d+-cp\d+-/m.test(read(name, "WHEEL")))
    .filter((name) => !isTooNewFor(read(name, "METADATA"), python))
    .map((name) => name.replace(".dist-info", "").replace("-", "=="));
}

export function buildServerWheel(project, folder) {
  pip("wheel", "--no-deps", `--wheel-dir=${folder}`, project);
  return join(folder, readdirSync(folder)[0]);
}

/** Returns what the packages in `folder` need on the target, and pip left out on this machine. */
function missingRequirements(folder, target, tools) {
  const script = fileURLToPath(new URL("missing_requirements.py", import.meta.url));
  const words = [script, folder, target, OLDEST_PYTHON, ...NEWER_PYTHONS];
  const env = { ...process.env, PYTHONPATH: tools };
  return execFileSync("python3", words, { env, encoding: "utf8" }).match(/\S+/g) ?? [];
}

export function installTools(folder) {
  pip("install", `--target=${folder}`, "--no-compile", "--no-warn-conflicts", "packaging");
  return folder;
}

/** A compiled module's file name carries its Python version, so the builds share one folder. */
export function installServer(wheel, target, folder, tools) {
  // `install_launcher.py` makes `ctxls.exe` of distlib's program.
  install(target, OLDEST_PYTHON, folder, wheel, ...(target === "win32-x64" ? ["distlib"] : []));
  for (let missing; (missing = missingRequirements(folder, target, tools)).length > 0;) {
    install(target, OLDEST_PYTHON, folder, "--no-deps", ...missing);
  }
  for (const python of NEWER_PYTHONS) {
    const extra = `${folder}-${python}`;
    install(target, python, extra, "--no-deps", ...versionBound(folder, python));
    cpSync(extra, folder, { recursive: true, force: false });
    rmSync(extra, { recursive: true });
  }
  // These name the interpreter and the wheel on the machine that built them.
  rmSync(join(folder, "bin"), { recursive: true });
  for (const name of readdirSync(folder).filter((each) => each.endsWith(".dist-info"))) {
    rmSync(join(folder, name, "direct_url.json"), { force: true });
  }
}
