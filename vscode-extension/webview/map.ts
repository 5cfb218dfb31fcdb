/** The map's page. */

import { ContextMap } from "../src/protocol";
import { count } from "../src/wording";
import { FromPage, ToPage } from "../src/workbench/mapMessages";
import { element } from "./elements";
import { headline, overview } from "./overview";
import { TurnList } from "./turnList";

const host = acquireVsCodeApi<{ largestFirst: boolean }>();
const send = (message: FromPage) => host.postMessage(message);

const title = element("h1", "");
const name = element("p", "name");
const fit = element("button", "", "Fit to Budget…");
const summary = element("section", "");
const total = element("h2", "");
const largestFirst = element("input", "");
const list = new TurnList(({ line }, takeFocus) => send({ kind: "jump", line, takeFocus }));
const notice = element("p", "notice");
const page = element(
  "main",
  "",
  name,
  element("header", "", title, fit),
  summary,
  element("header", "", total, element("label", "", largestFirst, "Largest first")),
  list.root,
);

let map: ContextMap | undefined;

function showTurns(): void {
  const entries = map?.entries ?? [];
  list.show(largestFirst.checked ? entries.toSorted((a, b) => b.tokens - a.tokens) : entries);
}

function receive(message: ToPage): void {
  const isFirst = map === undefined;
  map = "map" in message ? message.map : undefined;
  notice.textContent = "notice" in message ? message.notice : "";
  page.hidden = !map;
  if (!map) return;
  title.replaceChildren(...headline(map));
  name.textContent = name.title = map.name;
  summary.replaceChildren(...overview(map));
  total.textContent = `Turns (${count(map.entries.length)})`;
  showTurns();
  if (isFirst && document.hasFocus()) list.root.focus();
}

largestFirst.type = "checkbox";
largestFirst.checked = host.getState()?.largestFirst ?? false;
largestFirst.addEventListener("change", () => {
  host.setState({ largestFirst: largestFirst.checked });
  showTurns();
  list.choose(0);
});
fit.addEventListener("click", () => send({ kind: "fit" }));
window.addEventListener("message", ({ data }: MessageEvent<ToPage>) => receive(data));
window.addEventListener("focus", () => {
  if (document.activeElement === document.body) list.root.focus();
});

page.hidden = true;
document.body.append(notice, page);
send({ kind: "ready" });
