/** One VS Code for a file's tests, since a start takes longer than most tests do. */

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { basename, delimiter, join } from "node:path";
import { after, before, test } from "node:test";
import { addressOf, openPage, pictureFailure, startCodeServer, stopGroup } from "./codeServer.mjs";
import { privateEnvironment, PYTHON } from "./places.mjs";
import { eventually } from "./waits.mjs";
import { Workbench } from "./workbench.mjs";

const QUIET = {
  "chat.disableAIFeatures": true,
  "files.autoSave": "off",
  "git.enabled": false,
  "editor.minimap.enabled": false,
  "editor.stickyScroll.enabled": false,
  "remote.autoForwardPorts": false,
  "security.workspace.trust.startupPrompt": "never",
  "terminal.integrated.gpuAcceleration": "off",
  "workbench.reduceMotion": "on",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.startupEditor": "none",
};

const KEYS = [{ key: "f6", command: "ctxls.edit.moveUp" }];

export class Editor {
  root = realpathSync(mkdtempSync(join(tmpdir(), "ctxls-vscode-")));
  workspace = join(this.root, "project");
  environment = privateEnvironment(this.root);

  constructor() {
    for (const folder of ["project", "home", "tmp", "profile/User", "profile/Machine"]) {
      mkdirSync(join(this.root, folder), { recursive: true });
    }
  }

  /** The first Python on the editor's PATH has no package at all, not even pip. */
  async start({ asksForTrust = false, viewport, prepare } = {}) {
    await prepare?.(this);
    this.barePython = join(this.root, "bare", "bin", "python3");
    execFileSync(PYTHON, ["-m", "venv", "--without-pip", join(this.root, "bare")]);
    const PATH = [join(this.root, "bare", "bin"), this.environment.PATH].join(delimiter);
    writeFileSync(join(this.root, "profile/User/settings.json"), JSON.stringify(QUIET));
    writeFileSync(join(this.root, "profile/User/keybindings.json"), JSON.stringify(KEYS));
    this.writeSettings({});
    this.server = startCodeServer(this.root, { ...this.environment, PATH }, asksForTrust);
    this.address = await addressOf(this.server);
    const { browser, page } = await openPage(viewport);
    this.browser = browser;
    this.window = new Workbench(page);
    await page.goto(`${this.address}?folder=${encodeURIComponent(this.workspace)}`);
    await page.locator(".explorer-folders-view").waitFor();
  }

  /** VS Code watches the machine's settings. The title tells when they have taken effect. */
  writeSettings(settings) {
    const title = createHash("sha256").update(JSON.stringify(settings)).digest("hex");
    const all = { "window.title": title, ...settings };
    writeFileSync(join(this.root, "profile/Machine/settings.json"), JSON.stringify(all));
    return title;
  }

  async configure(settings) {
    const title = this.writeSettings(settings);
    await eventually(async () => assert.equal(await this.window.page.title(), title));
  }

  /** What Show Log shows, over every window so far. */
  log() {
    const logs = join(this.root, "profile", "logs");
    const files = readdirSync(logs, { recursive: true }).filter(
      (file) => basename(file) === "ctxls.log",
    );
    return files
      .sort()
      .map((file) => readFileSync(join(logs, file), "utf8"))
      .join("");
  }

  serverProcess() {
    return Number([...this.log().matchAll(/Server: process (\d+)/g)].at(-1)[1]);
  }

  async stop() {
    await this.browser?.close();
    if (this.server) await stopGroup(this.server);
    this.provider?.stop();
    // An agent whose terminal was killed still writes its files for a moment.
    await eventually(() => rmSync(this.root, { recursive: true, force: true }));
  }
}

/**
 * Gives the editor, and two kinds of `test` that picture a failure. A scenario leaves an empty
 * window behind, and a step leaves the window to the next.
 */
export function sharedEditor(options) {
  const editor = new Editor();
  before(() => editor.start(options));
  after(() => editor.stop());
  const step = (name, body, tidy) =>
    test(name, async (context) => {
      try {
        await body(editor.window, context);
      } catch (error) {
        await pictureFailure(editor.window.page, context);
        context.diagnostic(editor.log().slice(-2000));
        throw error;
      } finally {
        await tidy?.();
        await editor.configure({});
      }
    });
  const scenario = (name, body) => step(name, body, () => editor.window.reset());
  return { editor, scenario, step };
}
