/** The rows of the Contexts view. */

import { basename } from "node:path";
import { ThemeColor, ThemeIcon, TreeItem } from "vscode";
import { conditionOf, ownerOf } from "../condition";
import { inert } from "../inert";
import { LiveContext } from "../protocol";
import { liveUriForPath } from "../uris";
import { age, fill } from "../wording";
import { Row } from "./stableTree";

const COLOURS = { error: "list.errorForeground", warning: "list.warningForeground" };

/** By project. Running conversations come first, and a sub-agent lies under its parent. */
export function contextRows(contexts: LiveContext[]): Row<LiveContext>[] {
  const rows = contexts
    .toSorted((a, b) => Number(b.running) - Number(a.running))
    .map((subject) => ({
      key: subject.path,
      subject,
      item: contextItem(subject),
      children: [] as Row<LiveContext>[],
    }));
  const byPath = new Map(rows.map((row) => [row.key, row]));
  const projects = new Map<string, typeof rows>();
  for (const row of rows) {
    const { project, subagent, parent } = row.subject;
    const siblings =
      (subagent && byPath.get(parent ?? "")?.children) || projects.get(project ?? "");
    if (siblings) siblings.push(row);
    else projects.set(project ?? "", [row]);
  }
  return [...projects].map(([folder, children]) => {
    const owners = children.map(({ subject }) => ownerOf(subject));
    return { key: `project ${folder}`, item: projectItem(folder, owners), children };
  });
}

/** It names the agents too, since a conversation's own row runs out of room in a narrow side bar. */
function projectItem(folder: string, owners: string[]): Partial<TreeItem> {
  return {
    label: inert(basename(folder)) || "Unknown project",
    description: inert([...new Set(owners)].sort().join(", ")),
    tooltip: inert(folder),
    iconPath: new ThemeIcon("folder"),
  };
}

/** It has no exact size, which would redraw a busy agent's row at each request. */
function contextItem(context: LiveContext): Partial<TreeItem> {
  const { path, tokens, limit, state, running, paused, held, refusal } = context;
  const prompt = inert(context.prompt || "No prompt yet");
  const owner = inert(ownerOf(context)) + (context.subagent ? " · subagent" : "");
  const { word, icon, alert } = conditionOf(context);
  const isHealthy = word === "accepted";
  const when = running ? "running" : age(context.modified);
  const tooltip = [
    prompt,
    `${owner} · ${when}`,
    [fill(tokens, limit), ...new Set([word, state])].join(" · "),
    refusal && `The provider says: ${inert(refusal)}`,
    inert(path),
  ];
  const colour = alert ? COLOURS[alert] : running && "debugIcon.startForeground";
  const traits = [
    running && (paused ? "paused" : "running"),
    held && "held",
    context.canForget && !(running && paused) && "removable",
  ];
  return {
    label: inert(context.name ?? prompt),
    description: [fill(tokens, limit), !isHealthy && word, owner, when].filter(Boolean).join(" · "),
    tooltip: tooltip.filter(Boolean).join("\n"),
    iconPath: new ThemeIcon(
      isHealthy && running ? "play-circle" : icon,
      colour ? new ThemeColor(colour) : undefined,
    ),
    contextValue: traits.filter(Boolean).join(" "),
    command: { title: "Open", command: "vscode.open", arguments: [liveUriForPath(path)] },
  };
}
