/** The map's page. */

import { ContextMap, MapTask } from "../src/protocol";
import { counted } from "../src/wording";
import { FromPage, ToPage } from "../src/workbench/mapMessages";
import { element } from "./elements";
import { headline, overview } from "./overview";
import { RowList } from "./rowList";
import { rowsBySize, rowsByTask } from "./rows";

/** A conversation this short is shown whole. */
const MOST_TURNS_SHOWN_OPEN = 30;

const host = acquireVsCodeApi<{ largestFirst: boolean }>();
const send = (message: FromPage) => host.postMessage(message);

const title = element("h1", "");
const name = element("p", "name");
const fit = element("button", "", "Fit to Budget…");
const summary = element("section", "");
const total = element("h2", "");
const largestFirst = element("input", "");
/** What the person opened or closed, by the prompt's turn, since a cut renumbers the tasks. */
const opened = new Map<string | undefined, boolean>();
const keyOf = ({ firstEntry }: MapTask) => map?.entries[firstEntry]?.label;
const list = new RowList({
  jump: (line, takeFocus) => send({ kind: "jump", line, takeFocus }),
  showChanges: ({ number }) => send({ kind: "changes", task: number }),
  setOpen(task, isOpen) {
    opened.set(keyOf(task), isOpen);
    showTurns();
  },
});
const notice = element("p", "notice");
const page = element(
  "main",
  "",
  name,
  element("header", "", title, fit),
  summary,
  element("header", "", total, element("label", "", largestFirst, "Largest turns first")),
  list.root,
);

let map: ContextMap | undefined;

function showTurns(): void {
  if (!map) return;
  const isShort = map.entries.length <= MOST_TURNS_SHOWN_OPEN || map.tasks.length === 1;
  const isOpen = (task: MapTask) => opened.get(keyOf(task)) ?? isShort;
  list.show(largestFirst.checked ? rowsBySize(map) : rowsByTask(map, isOpen));
}

function receive(message: ToPage): void {
  const isFirst = map === undefined;
  if (!("map" in message) || message.map.name !== map?.name) opened.clear();
  map = "map" in message ? message.map : undefined;
  notice.textContent = "notice" in message ? message.notice : "";
  page.hidden = !map;
  if (!map) return;
  title.replaceChildren(...headline(map));
  name.textContent = name.title = map.name;
  summary.replaceChildren(...overview(map));
  total.textContent = `${counted(map.tasks.at(-1)?.number ?? 0, "task")}, ${counted(map.entries.length, "turn")}`;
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
