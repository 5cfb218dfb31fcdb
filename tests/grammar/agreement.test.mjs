/** The TextMate grammar, the EBNF and the parser must take each line for the same thing. */

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

const at = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const require = createRequire(at("vscode-extension/package.json"));
const oniguruma = require("vscode-oniguruma");
const textmate = require("vscode-textmate");

const HEADER = "[[CTX_TURN 12 role=tool-2]]";
const IMAGE = `[[CTX_IMAGE ${"0123456789abcdef".repeat(4)}]]`;
const PARTS = [
  "[[CTX_CALL call_1 bash]]",
  "[[CTX_RESULT call_1]]",
  "[[CTX_PART 3f9a thinking]]",
  "[[CTX_TEXT]]",
];
const KINDS = ["header", "image", "call", "result", "part", "break", "escape"];
const ODDITIES = [..." \t\\[]=_-0aAgé٣\f\v\0\x1c\x85\xa0\u2028\u200b\ufeff😀"];

/** Each sample, and each line that is one slip away from it. */
function nearMisses(sample) {
  return [...`${sample} `].flatMap((_, index) =>
    ["", ...ODDITIES].flatMap((odd) => [
      sample.slice(0, index) + odd + sample.slice(index),
      sample.slice(0, index) + odd + sample.slice(index + 1),
    ]),
  );
}

const endings = Array.from({ length: 0x3100 }, (_, code) => String.fromCodePoint(code));
const lines = [
  ...[HEADER, IMAGE, `\\${HEADER}`, `\\\\${IMAGE}`].flatMap(nearMisses),
  ...PARTS.flatMap((part) => [part, `\\${part}`]).flatMap(nearMisses),
  ...endings.flatMap((each) => [HEADER + each, IMAGE + each, `[[CTX_RESULT a${each}]]`]),
].filter((line) => !/[\r\n]/.test(line));

const parserKinds = JSON.parse(
  execFileSync(at(".venv/bin/python"), ["-X", "utf8", at("tests/grammar/parser_kinds.py")], {
    input: JSON.stringify(lines),
  }),
);

function assertAgreesWithParser(kindOf) {
  assert.deepEqual(new Set(parserKinds), new Set([...KINDS, "text"]));
  const differing = lines.filter((line, index) => kindOf(line) !== parserKinds[index]);
  assert.deepEqual(differing, []);
}

test("the TextMate grammar agrees with the parser", async () => {
  await oniguruma.loadWASM(readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm")));
  const grammar = await new textmate.Registry({
    onigLib: Promise.resolve(oniguruma),
    loadGrammar: () => JSON.parse(readFileSync(at("grammar/clm-context.tmLanguage.json"))),
  }).loadGrammar("text.clm-context");
  assertAgreesWithParser((line) => {
    const scopes = grammar.tokenizeLine(line, textmate.INITIAL).tokens.flatMap((t) => t.scopes);
    return KINDS.find((kind) => scopes[1]?.endsWith(`.${kind}.clm-context`)) ?? "text";
  });
});

test("the EBNF agrees with the parser", () => {
  const source = readFileSync(at("grammar/context.ebnf"), "utf8").replace(/\/\*.*?\*\//gs, "");
  const rules = Object.fromEntries(
    [...source.matchAll(/^(\w+) +::= (.*)/gm)].map((m) => m.slice(1)),
  );
  const codes = (text) => text.replace(/#x([0-9A-F]+)/g, "\\u{$1}");
  // No rule for a line is recursive, so each unfolds into a regular expression.
  const unfold = (name) =>
    rules[name].replace(/"([^"]*)"|(\[[^\]]*\]|#x[0-9A-F]+)|(\w+)|\s/g, (_, text, set, rule) => {
      if (text) return `(?:${text.replace(/[[\]\\]/g, "\\$&")})`;
      return set ? codes(set) : rule ? `(?:${unfold(rule)})` : "";
    });
  const ruleOf = (kind) => (kind === "escape" ? "Escaped" : kind[0].toUpperCase() + kind.slice(1));
  const patterns = KINDS.map((kind) => [kind, new RegExp(`^(?:${unfold(ruleOf(kind))})$`, "u")]);
  assertAgreesWithParser((line) => patterns.find(([, each]) => each.test(line))?.[0] ?? "text");
});
