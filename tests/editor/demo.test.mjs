/** The README's command, with and without a VS Code on the machine. */

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { openPage, pictureFailure, stopGroup } from "./support/codeServer.mjs";
import { EXTENSION, VSIX } from "./support/places.mjs";
import { eventually } from "./support/waits.mjs";
import { Workbench } from "./support/workbench.mjs";

const DEMO = join(EXTENSION, "demo");
const EDITORS = ["code", "codium", "code-server"];

/** The demo builds the extension, so pip keeps its settings and its cache. */
function pipEnvironment() {
  const isKept = ([name]) => /^(PIP_|PYENV_|SSL_CERT_|(https?|no)_proxy$)/i.test(name);
  return {
    PIP_CONFIG_FILE: join(homedir(), ".config", "pip", "pip.conf"),
    XDG_CACHE_HOME: process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"),
    ...Object.fromEntries(Object.entries(process.env).filter(isKept)),
  };
}

/** A new home, and every program on PATH but the editors. */
function withoutEditors(context) {
  // No space: conda-forge's code-server script splits its arguments at one.
  const root = mkdtempSync(join(tmpdir(), "ctxls-démo-"));
  context.after(() => eventually(() => rmSync(root, { recursive: true, force: true })));
  const folders = process.env.PATH.split(delimiter).map((folder, index) => {
    if (!EDITORS.some((name) => existsSync(join(folder, name)))) return folder;
    const copy = join(root, `bin-${index}`);
    mkdirSync(copy);
    for (const name of readdirSync(folder).filter((each) => !EDITORS.includes(each))) {
      symlinkSync(join(folder, name), join(copy, name));
    }
    return copy;
  });
  const profile = join(root, "own-profile");
  const places = { TMPDIR: root, XDG_DATA_HOME: profile, XDG_STATE_HOME: profile };
  const own = { HOME: root, LANG: "C.UTF-8", PATH: folders.join(delimiter) };
  return { profile, env: { ...pipEnvironment(), ...places, ...own } };
}

function liveFile(output) {
  const payload = new URL(/Open (http\S+)/.exec(output)[1]).searchParams.get("payload");
  return decodeURIComponent(new URL(JSON.parse(payload)[0][1]).pathname);
}

test("without VS Code, the demo checks, repairs and accepts in the terminal", (context) => {
  const { env, profile } = withoutEditors(context);
  const output = execFileSync(DEMO, { env, encoding: "utf8", stdio: "pipe" });
  assert.match(output, /unknown-image.*--fix.*"state": "accepted"/s);
  assert.ok(output.includes(VSIX));
  assert.equal(existsSync(profile), false);
});

test("with code-server, the demo's agent accepts a save, in a profile of its own", async (context) => {
  const { env, profile } = withoutEditors(context);
  env.PATH += delimiter + join(process.env.CTXLS_TEST_EDITORS, "bin");
  const { browser, page } = await openPage();
  const demo = spawn(DEMO, { env, detached: true, stdio: ["ignore", "pipe", "inherit"] });
  try {
    let output = "";
    for await (const line of createInterface({ input: demo.stdout })) {
      output += `${line}\n`;
      if (line.includes("password")) break;
    }
    await page.goto(/Open (http\S+)/.exec(output)[1]);
    await page.locator("[name=password]").fill(/password is (\w+)/.exec(output)[1]);
    await page.keyboard.press("Enter");

    const vscode = new Workbench(page);
    await vscode.guarded();
    await vscode.typeAtEndOf(2, " Be brief.");
    await vscode.save();
    const [state] = readdirSync(env.TMPDIR).filter((name) => name.startsWith("ctxls-demo."));
    const show = [
      join(env.TMPDIR, state, "ctxls"),
      ["show", liveFile(output), "--revision", "accepted"],
    ];
    await eventually(() => assert.match(execFileSync(...show, { encoding: "utf8" }), /Be brief\./));
    await vscode.sees(vscode.status, /accepted/);
    assert.equal(existsSync(profile), false);
  } catch (error) {
    await pictureFailure(page, context);
    throw error;
  } finally {
    await browser.close();
    await stopGroup(demo);
  }
});
