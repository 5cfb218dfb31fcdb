import { createHash } from "node:crypto";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { crc32, deflateSync } from "node:zlib";
import { CHECKOUT } from "./places.mjs";
import { assistant, jsonLines, toolExchange, user } from "./session.mjs";

const REAL_LOG = join(CHECKOUT, "..", "shared", "logs", "real-agent-log.jsonl");

/** Its turns start at lines 1, 4, 7 and 10 of a context.txt. */
export const SHORT_TALK = [
  user("Mend the gate."),
  assistant("The hinge is loose."),
  user("Tighten it."),
  assistant("It holds now."),
];

export const numberedLines = (word, count) =>
  Array.from({ length: count }, (_, index) => `${word} ${index}: nothing out of the ordinary`).join(
    "\n",
  );

function chunk(type, data) {
  const body = Buffer.concat([Buffer.from(type), data]);
  const framed = Buffer.concat([Buffer.alloc(4), body, Buffer.alloc(4)]);
  framed.writeUInt32BE(data.length, 0);
  framed.writeUInt32BE(crc32(body), framed.length - 4);
  return framed;
}

/** A grey square of noise, which takes about `side` squared bytes. */
export function picture(side) {
  const header = Buffer.from([0, 0, 0, 0, 0, 0, 0, 0, 8, 0, 0, 0, 0]);
  header.writeUInt32BE(side, 0);
  header.writeUInt32BE(side, 4);
  const rows = Array.from({ length: side }, (_, row) => [
    Buffer.alloc(1),
    createHash("shake128", { outputLength: side }).update(`${row}`).digest(),
  ]);
  const png = Buffer.concat([
    Buffer.from("\x89PNG\r\n\x1a\n", "latin1"),
    chunk("IHDR", header),
    chunk("IDAT", deflateSync(Buffer.concat(rows.flat()))),
    chunk("IEND", Buffer.alloc(0)),
  ]);
  const block = { type: "image", data: png.toString("base64"), mimeType: "image/png" };
  return { block, id: createHash("sha256").update(png).digest("hex") };
}

export function logOf(id, messages) {
  const rows = messages.map((message) => ({ type: "message", message }));
  return jsonLines([{ type: "session", id, cwd: "/projects/garden" }, ...rows]);
}

/** A log of some 170,000 tokens: a real one where it lies beside the checkout, else generated. */
export function longLog(folder) {
  if (existsSync(REAL_LOG)) return REAL_LOG;
  const messages = Array.from({ length: 220 }, (_, step) => [
    user(`Carry on with step ${step}.`),
    ...toolExchange(`step-${step}`, numberedLines(`step ${step} line`, step % 10 ? 30 : 400)),
    assistant(`Step ${step} is done.`),
  ]);
  const path = join(folder, "generated.jsonl");
  writeFileSync(path, logOf("generated", messages.flat()));
  return path;
}
