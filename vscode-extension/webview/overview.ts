/** The top of the map: the whole context against its budget, and its size across revisions. */

import { ContextMap } from "../src/protocol";
import { count, counted, fill, size } from "../src/wording";
import { drawing, element, percent } from "./elements";
import { groupOf, ROLE_GROUPS } from "./roles";

const MOST_TOOLS = 4;
const CHART = { width: 1000, height: 100 };

export function headline({ tokens, limit }: ContextMap): (Node | string)[] {
  if (!limit) return [size(tokens, limit)];
  const share = element(
    "span",
    tokens > limit ? "share over" : "share",
    `(${fill(tokens, limit)})`,
  );
  return [size(tokens, limit), " ", share];
}

function budgetBar({ tokens, limit, limitSource, entries }: ContextMap): HTMLElement[] {
  const whole = Math.max(tokens, limit ?? 0);
  const totals = ROLE_GROUPS.map((group) => ({
    group,
    total: entries.reduce((sum, each) => sum + (groupOf(each.role) === group ? each.tokens : 0), 0),
  }));
  const outside = tokens - totals.reduce((sum, { total }) => sum + total, 0);
  const parts = [...totals, { group: "overhead", total: outside }].filter(
    // Each turn's count is rounded, so a small remainder means nothing.
    ({ group, total }) => total > (group === "overhead" ? entries.length : 0),
  );
  const bar = element("div", "budget");
  const legend = element("ul", "legend");
  for (const { group, total } of parts) {
    bar.appendChild(element("span", `bar ${group}`)).style.width = percent(total, whole);
    legend.append(
      element(
        "li",
        "",
        element("span", `swatch ${group}`),
        `${group === "overhead" ? "instructions and tools" : group} ${count(total)}`,
      ),
    );
  }
  if (limit) {
    bar.appendChild(element("span", "limit")).style.left = percent(limit, whole);
    const key = element("li", "", element("span", "swatch limit"), `budget ${count(limit)}`);
    legend.appendChild(key).title = limitSource ?? "";
  }
  return [bar, legend];
}

function historyChart({ history, limit }: ContextMap): HTMLElement[] {
  const [newest, oldest] = [history[0], history.at(-1)];
  if (!newest || !oldest || newest === oldest) return [];
  const largest = history.reduce((most, { tokens }) => Math.max(most, tokens), 1);
  // A budget far above the sizes would flatten them into one line.
  const nearLimit = limit && limit < 3 * largest ? limit : 0;
  const top = 1.1 * Math.max(largest, nearLimit);
  const y = (tokens: number) => CHART.height * (1 - tokens / top);
  const step = CHART.width / history.length;
  const steps = history.toReversed().map(({ tokens }) => `V${y(tokens)}h${step}`);
  const chart = drawing("svg", {
    viewBox: `0 0 ${CHART.width} ${CHART.height}`,
    preserveAspectRatio: "none",
    "aria-hidden": "true",
  });
  chart.append(
    drawing("path", { class: "sizes", d: `M0 ${CHART.height}${steps.join("")}V${CHART.height}` }),
  );
  if (nearLimit)
    chart.append(drawing("path", { class: "limit", d: `M0 ${y(nearLimit)}H${CHART.width}` }));
  const range = `from ${count(oldest.tokens)} to ${count(newest.tokens)} tokens`;
  const caption = element(
    "figcaption",
    "",
    `Over ${counted(history.length, "revision")}, ${range}`,
  );
  return [element("figure", "history", chart, caption)];
}

function cacheNote({ uncached, droppedThinking }: ContextMap): HTMLElement[] {
  if (uncached === null) return [];
  const cache = `About ${count(uncached)} tokens follow the first change, and will miss the provider's prefix cache.`;
  const thinking = droppedThinking ? ` It drops ${count(droppedThinking)} tokens of thinking.` : "";
  return [element("p", "note", cache + thinking)];
}

function totals({ kinds, tools }: ContextMap): HTMLElement[] {
  const lists = {
    "By kind": kinds.map(({ kind, tokens }) => `${kind} ${count(tokens)}`),
    "By tool": tools.slice(0, MOST_TOOLS).map(({ tool, tokens }) => `${tool} ${count(tokens)}`),
  };
  return Object.entries(lists)
    .filter(([, items]) => items.length > 1)
    .map(([heading, items]) => element("p", "note", `${heading}: ${items.join(" · ")}`));
}

export function overview(map: ContextMap): HTMLElement[] {
  return [...budgetBar(map), ...totals(map), ...historyChart(map), ...cacheNote(map)];
}
