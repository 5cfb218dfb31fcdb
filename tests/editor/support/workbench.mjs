/** What a person can do and see in VS Code's window. */

import assert from "node:assert/strict";
import { eventually } from "./waits.mjs";

const ACTIVE_GROUP = ".editor-group-container.active";
const LIVE_TAB = '.tab[data-resource-name^="context." i]';

/** VS Code draws spaces as no-break ones, and the extension defuses links with zero-width ones. */
const plain = (text) => text.replaceAll("\u00a0", " ").replaceAll("\u200b", "");

/**
 * VS Code notices that the focus has moved in a task of its own, which a key can overtake. The key
 * then goes to the picker that has just closed, so each waits for the tasks already queued.
 */
function patientKeyboard(page) {
  const afterQueuedTasks =
    (action) =>
    async (...given) => {
      await page.evaluate("new Promise((resolve) => setTimeout(resolve))");
      await page.keyboard[action](...given);
    };
  return {
    press: afterQueuedTasks("press"),
    type: afterQueuedTasks("type"),
    insertText: afterQueuedTasks("insertText"),
  };
}

export class Workbench {
  constructor(page) {
    this.page = page;
    this.keyboard = patientKeyboard(page);
    this.activeGroup = page.locator(ACTIVE_GROUP);
    this.activeTab = this.activeGroup.locator(".tab.active");
    this.status = page.locator('[id="ctxls.ctxls.status"]');
    this.picker = page.locator(".quick-input-widget:visible");
    this.toasts = page.locator(".notification-toast");
    this.dialog = page.locator(".monaco-dialog-box");
    this.hover = page.locator(".monaco-hover:visible");
    this.diff = page.locator(".monaco-diff-editor:visible");
    this.errors = this.activeGroup.locator(".squiggly-error");
    this.terminal = page.locator(".terminal-wrapper.active .xterm-rows");
    this.cursor = page.locator('[id="status.editor.selection"]');
    this.map = page.frameLocator("iframe.webview").frameLocator("#active-frame");
  }

  group(index) {
    return this.page.locator(".editor-group-container").nth(index);
  }

  tab(title) {
    return this.page.locator(".tab", { hasText: title });
  }

  treeRows(title) {
    const header = this.page.locator(".pane-header", { hasText: title });
    return this.page.locator(".pane", { has: header }).locator(".monaco-list-row");
  }

  async contextRow(words) {
    await this.run("Agent Contexts: Focus on Contexts View");
    return this.treeRows("Contexts").filter({ hasText: words });
  }

  async textOf(locator) {
    return plain((await locator.allInnerTexts()).join("\n"));
  }

  /** Waits until some element of `locator` reads as `pattern`. */
  sees(locator, pattern) {
    return eventually(async () => assert.match(await this.textOf(locator), pattern));
  }

  /** The lines in sight, which the page holds in no particular order. */
  async lines(within = this.activeGroup) {
    const texts = await within
      .locator(".lines-content > .view-lines > .view-line")
      .evaluateAll((lines) =>
        lines.toSorted((a, b) => a.offsetTop - b.offsetTop).map((line) => line.textContent),
      );
    return plain(texts.join("\n"));
  }

  shows(pattern, within) {
    return eventually(async () => assert.match(await this.lines(within), pattern));
  }

  stopsShowing(pattern, within) {
    return eventually(async () => assert.doesNotMatch(await this.lines(within), pattern));
  }

  becomesDirty() {
    return this.activeGroup.locator(".tab.active.dirty").waitFor();
  }

  becomesClean() {
    return this.activeGroup.locator(".tab.active:not(.dirty)").waitFor();
  }

  async ask(query) {
    // A key is lost while the focus is on its way into or out of a webview.
    await eventually(async () => {
      await this.keyboard.press("F1");
      await this.picker.locator("input[type=text]").fill(query, { timeout: 5000 });
    });
  }

  choose(label) {
    return this.picker.locator(".monaco-list-row", { hasText: label }).first().click();
  }

  /** The palette lists what applies when it opens, so it is opened until the command is there. */
  async run(title) {
    const row = this.picker.locator(".label-name").getByText(title, { exact: true });
    await eventually(async () => {
      await this.ask(`>${title}`);
      await row
        .first()
        .click({ timeout: 3000 })
        .catch(async (error) => {
          await this.keyboard.press("Escape");
          throw error;
        });
    });
  }

  async commandsOnOffer() {
    await eventually(async () => {
      await this.keyboard.press("Escape");
      await this.ask(">ctxls: ");
      await this.picker.getByText("ctxls: ").first().waitFor({ timeout: 3000 });
    });
    // Only the rows in sight are drawn.
    const titles = new Set();
    const focused = this.picker.locator(".monaco-list-row.focused");
    for (let previous, place; (place = await focused.getAttribute("data-index")) !== previous;) {
      previous = place;
      for (const title of await this.picker.locator(".label-name").allInnerTexts())
        titles.add(title);
      await this.keyboard.press("PageDown");
    }
    await this.keyboard.press("Escape");
    return [...titles].filter((each) => each.startsWith("ctxls: ")).map((each) => each.slice(7));
  }

  async openPlain(path) {
    await this.ask(path);
    await this.choose(path.split("/").at(-1));
  }

  /** Opens a file as any other is opened, and waits for the guard to take it over. */
  async open(path) {
    await this.openPlain(path);
    await this.guarded();
  }

  async guarded() {
    await this.activeGroup.locator('.monaco-editor.focused[data-uri^="ctxls:"]').waitFor();
    await eventually(async () => {
      assert.equal(await this.activeGroup.locator(LIVE_TAB).count(), 1);
      assert.match(await this.textOf(this.status), /^(?!.*(unguarded|not running)).+/s);
    });
  }

  async goTo(line, column = 1) {
    await this.ask(`:${line}:${column}`);
    await this.sees(this.picker, new RegExp(`line ${line}\\b`));
    await this.keyboard.press("Enter");
    await this.picker.waitFor({ state: "hidden" });
  }

  /** Selects a place that has these words, in the active editor. */
  async select(words) {
    await this.run("View: Focus Active Editor Group");
    await this.keyboard.press("Control+Home");
    await this.keyboard.press("Control+f");
    await this.activeGroup.locator(".find-widget textarea").first().fill(words);
    await this.sees(this.activeGroup.locator(".matchesCount"), / of \d/);
    await this.keyboard.press("Enter");
    await this.activeGroup.locator(".find-widget .codicon-widget-close").click();
    await this.sees(this.cursor, new RegExp(`\\(${words.length} selected\\)`));
  }

  titleButton(name) {
    return this.activeGroup.locator(".editor-actions").getByRole("button", { name });
  }

  /** Answers Fit to Budget's question, and waits for its list of moves. */
  async fitTo(target) {
    await this.sees(this.picker, /can go down to/);
    if (target) await this.picker.locator("input[type=text]").fill(target);
    await this.keyboard.press("Enter");
    await this.sees(this.picker, /\d+ moves?, about/);
  }

  async acceptMoves() {
    await this.picker.getByRole("button", { name: "OK" }).click();
    await this.tab("(preview)").waitFor({ state: "detached" });
    await this.becomesDirty();
  }

  async typeAtEndOf(line, text) {
    await this.goTo(line);
    await this.keyboard.press("End");
    await this.keyboard.type(text);
  }

  /** Goes to the first turn, so that auto-save takes the one that was being typed. */
  leaveTurn() {
    return this.keyboard.press("Control+Home");
  }

  async save() {
    await this.becomesDirty();
    await this.keyboard.press("Control+s");
    await this.becomesClean();
  }

  /** A hover asks once, so it is asked again until the server has caught up. */
  hoverUntil(pattern) {
    return eventually(async () => {
      await this.keyboard.press("Escape");
      await this.keyboard.press("Control+k");
      await this.keyboard.press("Control+i");
      await this.hover.filter({ hasText: pattern }).waitFor({ timeout: 5000 });
    });
  }

  async codeAction(title) {
    const row = this.page.locator(".action-widget .monaco-list-row", { hasText: title }).first();
    await eventually(async () => {
      await this.keyboard.press("Escape");
      await this.keyboard.press("Control+.");
      await row.waitFor({ timeout: 5000 });
    });
    // The menu ignores the mouse until it has moved.
    const { x, y } = await row.boundingBox();
    await this.page.mouse.move(x + 40, y + 8, { steps: 3 });
    await row.click();
  }

  /** Until VS Code has backed a draft up, the browser asks whether to leave, and is told no. */
  reload() {
    return eventually(async () => {
      const outcome = Promise.race(
        ["load", "dialog"].map((event) => this.page.waitForEvent(event).then(() => event)),
      );
      await this.run("Developer: Reload Window");
      assert.equal(await outcome, "load");
    });
  }

  /** Discards whatever the last test left open. */
  async reset() {
    await this.keyboard.press("Escape");
    await eventually(async () => {
      const tabs = this.page.locator(".tab");
      if ((await this.page.locator(".tab.dirty").count()) > 0) {
        // A tab that is being saved may go away first.
        await this.page.locator(".tab.dirty").first().click({ timeout: 2000 });
        await this.run("View: Revert and Close Editor");
      }
      if ((await tabs.count()) > 0 && (await this.page.locator(".tab.dirty").count()) === 0) {
        await this.run("View: Close All Editor Groups");
      }
      await tabs.first().waitFor({ state: "detached", timeout: 2000 });
    });
    if (await this.terminal.isVisible()) await this.run("Terminal: Kill All Terminals");
    await this.run("Notifications: Clear All Notifications");
  }
}
