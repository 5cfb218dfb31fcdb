/** The rows of the map's list: each task, and below an open one its turns. */

import { ContextMap, MapEntry, MapTask } from "../src/protocol";
import { count, counted } from "../src/wording";
import { element, percent } from "./elements";
import { groupOf } from "./roles";

export interface Row {
  /** For a task, its prompt. */
  entry: MapEntry;
  task?: MapTask;
  isOpen?: boolean;
  level: number;
  tokens: number;
  /** The tokens of a full bar. */
  scale: number;
}

const largest = (sized: { tokens: number }[]) =>
  sized.reduce((most, { tokens }) => Math.max(most, tokens), 1);

export function rowsByTask({ tasks, entries }: ContextMap, isOpen: (task: MapTask) => boolean) {
  const scale = largest(tasks);
  return tasks.flatMap((task): Row[] => {
    const turns = entries.slice(task.firstEntry, task.firstEntry + task.entryCount);
    const below = isOpen(task) ? turns : [];
    return [
      ...turns.slice(0, 1).map((entry) => ({
        entry,
        task,
        isOpen: isOpen(task),
        level: 1,
        tokens: task.tokens,
        scale,
      })),
      ...below.map((entry) => ({ entry, level: 2, tokens: entry.tokens, scale })),
    ];
  });
}

export function rowsBySize({ entries }: ContextMap): Row[] {
  const scale = largest(entries);
  return entries
    .toSorted((a, b) => b.tokens - a.tokens)
    .map((entry) => ({ entry, level: 1, tokens: entry.tokens, scale }));
}

function taskCells({ number, title, touched, changedFiles }: MapTask, isOpen: boolean) {
  const files = element("span", "files", element("span", "long", touched));
  if (changedFiles.length > 0) {
    files.classList.add("changes");
    files.append(element("span", "short", counted(changedFiles.length, "file")));
    files.title = ["Show the changes to", ...changedFiles].join("\n");
  }
  return [
    element(
      "span",
      "label",
      element("span", isOpen ? "twistie open" : "twistie"),
      `${number || ""}`,
    ),
    element("span", "summary", title),
    files,
  ];
}

export function rowElement({ entry, task, isOpen, level, tokens, scale }: Row): HTMLElement {
  const bar = element("span", `bar ${task ? "whole" : groupOf(entry.role)}`);
  bar.style.width = percent(tokens, scale);
  const cells = task
    ? taskCells(task, isOpen ?? false)
    : [element("span", "label", entry.label), element("span", "summary", entry.about)];
  const row = element(
    "div",
    task ? "row task" : "row turn",
    ...cells,
    element("span", "track", bar),
    element("span", "tokens", count(tokens)),
  );
  row.role = "treeitem";
  row.ariaLevel = `${level}`;
  row.title = task
    ? [task.title, counted(task.entryCount, "turn"), task.touched].filter(Boolean).join("\n")
    : `${entry.role}: ${entry.summary}`;
  if (task) row.ariaExpanded = `${isOpen}`;
  return row;
}
