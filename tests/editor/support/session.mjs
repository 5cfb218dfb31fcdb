/** The agent's side: a real engine session, driven by the command line in another process. */

import { execFile } from "node:child_process";
import { mkdtempSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { PYTHON } from "./places.mjs";

export const user = (content) => ({ role: "user", content });
export const assistant = (text) => ({ role: "assistant", content: [{ type: "text", text }] });

export function toolExchange(id, output, toolName = "bash") {
  const call = { type: "toolCall", id, name: toolName, arguments: { command: id } };
  return [
    { role: "assistant", content: [call] },
    { role: "toolResult", toolCallId: id, toolName, content: [{ type: "text", text: output }] },
  ];
}

export function textsOf({ content }) {
  return typeof content === "string" ? [content] : content.flatMap(({ text }) => text ?? []);
}

export const jsonLines = (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join("");
export const parseLines = (text) =>
  text
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));

export class Session {
  /** Outside the workspace, where live files usually are, and with an awkward name. */
  constructor(editor, directory = join(mkdtempSync(join(editor.root, "s")), "séance (1) #2")) {
    this.environment = editor.environment;
    this.directory = directory;
  }

  static async create(editor, messages, ...options) {
    const session = new Session(editor);
    session.path = (await session.command("new", options)).trim();
    if (messages.length > 0) await session.append(...messages);
    return session;
  }

  static async demo(editor, directory) {
    const session = new Session(editor, directory);
    session.path = (await session.ctxls(["demo", session.directory])).trim();
    return session;
  }

  async ctxls(words, input = "") {
    const options = { env: this.environment, maxBuffer: 1 << 28 };
    const running = promisify(execFile)(PYTHON, ["-m", "ctxls", ...words], options);
    running.child.stdin.end(input);
    return (await running).stdout;
  }

  command(name, options = [], input = "") {
    return this.ctxls(["session", name, this.directory, ...options], input);
  }

  append(...messages) {
    return this.command("append", [], jsonLines(messages));
  }

  /** For a session with a dialect: gives the history, and returns the messages to send. */
  async sync(history) {
    return JSON.parse(await this.command("sync", [], JSON.stringify(history))).messages;
  }

  /** The next request, with all that the model would read as one `text`. */
  async next() {
    const request = JSON.parse(await this.command("next"));
    return { ...request, text: request.messages.flatMap(textsOf).join("\n") };
  }

  async audit() {
    return parseLines(await this.command("audit"));
  }

  text() {
    return readFileSync(this.path, "utf8");
  }

  lineOf(landmark) {
    const index = this.text()
      .split("\n")
      .findIndex((line) => line.includes(landmark));
    if (index < 0) throw new Error(`The live file lacks "${landmark}".`);
    return index + 1;
  }
}
