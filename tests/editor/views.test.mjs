/** The workbench: each view, and each repair that starts from one. */

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { sharedEditor } from "./support/editor.mjs";
import { numberedLines, picture, SHORT_TALK } from "./support/fixtures.mjs";
import { assistant, Session, toolExchange, user } from "./support/session.mjs";
import { eventually } from "./support/waits.mjs";

const { editor, scenario } = sharedEditor();

/** Revision 1 has the whole talk, and revision 2 lacks "Tighten it." */
async function openEditedTalk(vscode) {
  const session = await Session.create(editor, SHORT_TALK);
  await vscode.open(session.path);
  await vscode.goTo(8);
  await vscode.codeAction("Delete turn 3");
  await vscode.save();
  await session.next();
  await vscode.sees(vscode.status, /Revision 2 · accepted/);
  return session;
}

// First, while this editor's home has no session.
scenario("the empty Contexts view offers the demo, and then lists it", async (vscode) => {
  await vscode.page.getByRole("tab", { name: "Agent Contexts" }).click();
  await vscode.sees(vscode.page.locator(".welcome-view-content"), /No agent on this machine/);
  await vscode.page.getByText("short tour").focus();
  await vscode.keyboard.press("Enter");
  await vscode.sees(vscode.page.locator(".getting-started-category"), /Repair an Agent's Context/);
  await vscode.run("View: Close All Editors");
  await vscode.run("ctxls: Open the Demo Session");
  await vscode.guarded();
  await vscode.errors.first().waitFor();
  await vscode.sees(
    vscode.treeRows("Contexts"),
    /tide-chart.*every high tide.*\d+% · (pending|over budget)/s,
  );

  await vscode.run("View: Close All Editors");
  await vscode.treeRows("Contexts").filter({ hasText: "every high tide" }).click();
  await vscode.shows(/cuts off every high tide/);
});

scenario("commands show only where they apply", async (vscode) => {
  const everywhere = [
    "Open the Demo Session",
    "Restart Server",
    "Run Agent…",
    "Run the Demo Agent",
    "Show Log",
    "Take the Tour",
  ];
  await eventually(async () =>
    assert.deepEqual((await vscode.commandsOnOffer()).sort(), everywhere),
  );
  await vscode.open((await Session.create(editor, SHORT_TALK)).path);
  const offered = await vscode.commandsOnOffer();
  assert.ok(offered.includes("Add Note") && offered.includes("Restore Revision…"));
  for (const title of ["Keep Mine", "Reapply Lost Edit"]) {
    assert.ok(!offered.includes(title), title);
  }
});

scenario("the walkthrough can be finished in the editor", async (vscode) => {
  await vscode.run("Welcome: Open Walkthrough...");
  await vscode.choose("Repair an Agent's Context");
  await vscode.sees(vscode.map.locator("body"), /An agent sends its whole conversation/);
  const tour = vscode.group(0);
  const take = async (step, name) => {
    await tour.locator(`.getting-started-step[data-step-id$="#${step}"] h3`).click();
    await tour.locator(".getting-started-step.expanded").getByRole("button", { name }).click();
  };
  await tour.getByRole("button", { name: "Run the Demo Agent" }).last().click();
  await vscode.shows(/cuts off every high tide/, vscode.group(1));
  await take("map", "Show Map");
  await vscode.tab("Context Map").waitFor();
  assert.equal(await vscode.page.locator(".editor-group-container").count(), 2);
  await take("fit", "Fit to Budget");
  await vscode.fitTo("50%");
  await vscode.acceptMoves();
  await take("save", "Save");
  await eventually(async () => {
    assert.equal(await tour.locator(".getting-started-step .complete").count(), 4);
  });
  await vscode.sees(vscode.terminal, /about \d\d,\d+ tokens.*about \d,\d+ tokens/s);

  await vscode.run("Terminal: Kill All Terminals");
  await vscode.sees(vscode.status, /^(?!.*busy).*agent ended/);
  await vscode.run("ctxls: Run the Demo Agent");
  await vscode.sees(vscode.terminal, /^(?!.*about \d,\d+ tokens).*about \d\d,\d+ tokens/s);
  await vscode.tab("every high tide").nth(1).waitFor();
});

scenario(
  "the map shows the budget, follows the buffer, and a click jumps to the turn",
  async (vscode) => {
    const session = await Session.demo(editor);
    await vscode.open(session.path);
    await vscode.status.click();
    await vscode.sees(vscode.map.locator("h1"), /About [\d,]+ of [\d,]+ tokens/);
    await vscode.map.locator(".budget .limit").waitFor();
    await vscode.sees(vscode.map.locator("figcaption"), /Over \d+ revisions/);
    await vscode.map.getByLabel("Largest turns first").check();
    await vscode.sees(vscode.map.getByRole("treeitem").first(), /result of bash: pytest -v/);
    await vscode.map.getByRole("treeitem").first().click();
    await vscode.sees(vscode.cursor, new RegExp(`Ln ${session.lineOf("collected 2000") - 1},`));
    await vscode.run("ctxls: Keep Head and Tail of Output");
    await vscode.sees(vscode.map.locator("h1"), /About \d,\d\d\d of/);
  },
);

scenario("the map takes the theme's colours", async (vscode) => {
  await vscode.open((await Session.create(editor, SHORT_TALK)).path);
  await vscode.run("ctxls: Show Map");
  const red = (selector, property) =>
    vscode.map
      .locator(selector)
      .evaluate((node, name) => Number(/\d+/.exec(node.computedStyleMap().get(name))), property);
  const inLight = await red(".budget .user", "background-color");
  assert.ok((await red("h1", "color")) < 128);
  await editor.configure({ "workbench.colorTheme": "Dark Modern" });
  await eventually(async () => assert.ok((await red("h1", "color")) > 128));
  assert.notEqual(await red(".budget .user", "background-color"), inLight);
});

scenario("the map of 10,000 turns draws few rows and works from the keyboard", async (vscode) => {
  const turns = Array.from({ length: 10_000 }, (_, at) =>
    (at % 2 ? assistant : user)(`Remark ${at + 1}.`),
  );
  const session = await Session.create(editor, turns);
  await vscode.open(session.path);
  await vscode.run("ctxls: Show Map");
  await vscode.sees(vscode.map.locator("h2"), /10,000/);
  await vscode.map.locator(".turns:focus").waitFor();
  await vscode.keyboard.press("End");
  await vscode.keyboard.press("ArrowRight");
  await vscode.keyboard.press("ArrowDown");
  await vscode.sees(vscode.map.getByRole("treeitem", { selected: true }), /Remark 9999\./);
  assert.ok((await vscode.map.getByRole("treeitem").count()) < 100);
  await vscode.keyboard.press("Enter");
  await vscode.sees(vscode.cursor, new RegExp(`Ln ${session.lineOf("Remark 9999.") - 1},`));
});

scenario("the preview follows the buffer, and its diff shows the edit", async (vscode) => {
  await vscode.open((await Session.create(editor, SHORT_TALK)).path);
  await vscode.run("ctxls: Preview Messages");
  await vscode.shows(/── turn 1 · user ──\n +Mend the gate\.\n/, vscode.group(1));
  await vscode.typeAtEndOf(2, " Soon.");
  await vscode.shows(/Mend the gate\. Soon\./, vscode.group(1));
  await vscode.run("View: Close Editors in Other Groups");
  await vscode.run("ctxls: Compare Messages with Accepted");
  await vscode.shows(/Mend the gate\.\n/, vscode.diff.locator(".editor.original"));
  await vscode.shows(/Mend the gate\. Soon\./, vscode.diff.locator(".editor.modified"));
});

const OUTPUT = numberedLines("row", 200);
const BUSY_TALK = [
  user([{ type: "text", text: "Mend the gate." }, picture(8).block]),
  assistant("The hinge is loose."),
  ...toolExchange("inspect", OUTPUT),
];
/** The command, the text to put the cursor on, and a check of the saved file. */
const REPAIRS = [
  ["Delete Tool Exchange", "row 3:", (text) => assert.match(text, /loose\.\s*$/)],
  ["Move Turn Up", "hinge", (text) => assert.match(text, /hinge.*Mend/s)],
  ["Move Turn Down", "Mend", (text) => assert.match(text, /hinge.*Mend.*inspect/s)],
  ["Add Note", "hinge", (text) => assert.match(text, /loose\.\n\n\[\[CTX_TURN 100 role=user/)],
  ["Drop Image", "Mend", (text) => assert.match(text, /gate\.\n\n\[\[CTX_TURN 2/)],
  [
    "Keep Head and Tail of Output",
    "row 3:",
    (text) => assert.match(text, /^(?!.*row 100:).*row 0:.*row 199:/s),
  ],
  [
    "Move Output to a File",
    "row 3:",
    (text) =>
      assert.equal(
        readFileSync(/\/\S+\/outputs\/\S+\.txt/.exec(text)[0], "utf8").trimEnd(),
        OUTPUT,
      ),
  ],
];
scenario("each repair is one edit, which one Undo takes back", async (vscode) => {
  const session = await Session.create(editor, BUSY_TALK);
  const before = session.text();
  await vscode.open(session.path);
  for (const [command, landmark, check] of REPAIRS) {
    await vscode.goTo(session.lineOf(landmark));
    await vscode.run(`ctxls: ${command}`);
    await vscode.save();
    check(session.text());
    await vscode.keyboard.press("Control+z");
    await vscode.save();
    assert.equal(session.text(), before, command);
  }
});

scenario(
  "Fit to Budget asks for a target, can be cancelled, and says when it falls short",
  async (vscode) => {
    await vscode.open((await Session.create(editor, BUSY_TALK)).path);
    await vscode.run("ctxls: Fit to Budget…");
    await vscode.sees(vscode.picker, /can go down to/);
    await vscode.keyboard.type("a lot\n");
    await vscode.sees(vscode.picker, /is not a target/);
    await vscode.picker.locator("input[type=text]").fill("10");
    await vscode.keyboard.press("Enter");
    await vscode.sees(vscode.toasts, /cannot be met/);
    await vscode.sees(vscode.picker, /moves?, about/);
    await vscode.keyboard.press("Escape");
    await vscode.tab("(preview)").waitFor({ state: "detached" });
    await vscode.shows(/row 20:/);
    await vscode.becomesClean();
  },
);

scenario("an unticked move stays, and a moved output opens and comes back", async (vscode) => {
  const exchanges = ["oak", "elm"].flatMap((word) => toolExchange(word, numberedLines(word, 40)));
  const session = await Session.create(editor, [user("Look."), ...exchanges, assistant("Seen.")]);
  await vscode.open(session.path);
  await vscode.run("ctxls: Fit to Budget…");
  await vscode.fitTo("30%");
  await vscode.choose("elm 0:");
  await vscode.sees(vscode.picker, /1 move, about/);
  await session.append(user("Now paint it."));
  await vscode.sees(vscode.status, /Revision 2/);
  await vscode.acceptMoves();
  await vscode.save();
  assert.match(session.text(), /^(?!.*oak 5:).*moved to a file.*elm 5:.*Now paint it\./s);

  await vscode.goTo(session.lineOf("/outputs/"), 10);
  await vscode.hoverUntil(/oak 3:/);
  await vscode.keyboard.press("Escape");
  const path = vscode.activeGroup.locator(".view-line", { hasText: "/outputs/" });
  await path.click({ modifiers: ["Control"], position: { x: 60, y: 8 } });
  await vscode.shows(/^oak 0:/);
  await vscode.tab("Look").click();
  await vscode.guarded();
  await vscode.goTo(session.lineOf("/outputs/"), 10);
  await vscode.codeAction("Put back");
  await vscode.save();
  assert.match(session.text(), /oak 5:.*elm 5:/s);
});

scenario("the preview moves to the context in front, and names it", async (vscode) => {
  await vscode.open((await Session.create(editor, SHORT_TALK)).path);
  await vscode.run("ctxls: Preview Messages");
  await vscode.shows(/Mend the gate/, vscode.group(1));
  await vscode.openPlain((await Session.create(editor, [user("Paint the fence.")])).path);
  await vscode.shows(/── turn 1 · user ──\n +Paint the fence\./, vscode.group(1));
  await vscode.sees(vscode.group(1).locator(".codelens-decoration"), /would get.*Paint the fence/);
});

scenario("a narrow map keeps its summaries and counts", async (vscode, context) => {
  const { page } = vscode;
  const wide = page.viewportSize();
  context.after(() => page.setViewportSize(wide));
  await vscode.open((await Session.create(editor, BUSY_TALK)).path);
  await vscode.run("ctxls: Show Map");
  await page.setViewportSize({ ...wide, width: 800 });
  const box = (selector) => vscode.map.locator(selector).first().boundingBox();
  await eventually(async () => {
    const [summary, tokens] = [await box(".summary"), await box(".tokens")];
    assert.ok(summary.width > 60 && tokens.x + tokens.width < 800);
  });
});

scenario("the window setting gives a budget to a session that has none", async (vscode) => {
  await vscode.open((await Session.create(editor, BUSY_TALK)).path);
  await vscode.sees(vscode.status, /tokens/);
  await editor.configure({ "ctxls.window": 2000 });
  await vscode.sees(vscode.status, /· \d\d\d%/);
});

scenario("a deleted turn is in the audit log, and can be brought back", async (vscode) => {
  const session = await openEditedTalk(vscode);
  await vscode.run("ctxls: Show Audit Log");
  await vscode.shows(/^Audit log.*Tighten it\./s, vscode.group(1));
  await vscode.run("ctxls: Bring Back a Deleted Turn…");
  await vscode.choose("Tighten it.");
  await vscode.save();
  assert.match(session.text(), /loose.*role=user\]\]\nTighten it\..*holds/s);
});

scenario("revisions are listed, shown, compared and restored", async (vscode) => {
  const session = await openEditedTalk(vscode);
  await vscode.run("Agent Contexts: Focus on Revisions View");
  const rows = vscode.treeRows("Revisions");
  await vscode.sees(rows, /Revision 2.*edit.* -\d+.*Revision 1/s);
  const older = rows.filter({ hasText: "Revision 1" });
  await older.click();
  await vscode.sees(vscode.activeTab, /Revision 1/);
  await vscode.shows(/Tighten it\./);

  await rows.first().hover();
  await rows.first().getByRole("button", { name: "Compare Revisions…" }).click();
  await vscode.choose("Revision 1");
  await vscode.shows(/Tighten it\./, vscode.diff.locator(".editor.original"));
  await vscode.shows(/^(?!.*Tighten).*holds/s, vscode.diff.locator(".editor.modified"));

  await older.hover();
  await older.getByRole("button", { name: "Restore Revision…" }).click();
  await vscode.choose("Restore Revision 1");
  await vscode.sees(vscode.status, /pending/);
  assert.match((await session.next()).text, /Tighten it\./);
  await vscode.sees(rows, /Revision 3/);
});
