/** The rows of the Contexts view. */

import { basename } from "node:path";
import { ThemeColor, ThemeIcon, TreeItem } from "vscode";
import { conditionOf, ownerOf } from "../condition";
import { inert } from "../inert";
import { LiveContext, SavedConversation } from "../protocol";
import { liveUriForPath } from "../uris";
import { age, fill } from "../wording";
import { Row } from "./stableTree";

const COLOURS = { error: "list.errorForeground", warning: "list.warningForeground" };

interface Listed {
  row: Row<LiveContext>;
  project: string | null;
  owner: string;
  /** The `id` of the conversation that started it. */
  parent: string | null | undefined;
}

/** By project: running conversations, other live ones, saved ones. Sub-agents lie under parents. */
export function contextRows(
  contexts: LiveContext[],
  saved: SavedConversation[],
): Row<LiveContext>[] {
  const idByPath = new Map(contexts.map(({ path, id }) => [path, id]));
  const listed = new Map<string, Listed>();
  for (const subject of contexts.toSorted((a, b) => Number(b.running) - Number(a.running))) {
    const { id, project, subagent } = subject;
    const row = { key: id, subject, item: contextItem(subject), children: [] };
    const parent = subagent ? idByPath.get(subject.parent ?? "") : undefined;
    listed.set(id, { row, project, owner: subject.agent ?? subject.host, parent });
  }
  // One that has just been opened is in both lists, and its row stays where it was.
  for (const each of saved.filter(({ id }) => !listed.has(id))) {
    const row = { key: each.id, item: savedItem(each), children: [] };
    listed.set(each.id, { row, project: each.project, owner: each.agent, parent: each.parent });
  }
  const projects = new Map<string, Listed[]>();
  for (const each of listed.values()) {
    const [parent, folder] = [listed.get(each.parent ?? ""), each.project ?? ""];
    if (parent) parent.row.children.push(each.row);
    else if (!projects.get(folder)?.push(each)) projects.set(folder, [each]);
  }
  return [...projects].map(([folder, members]) => {
    const owners = members.map(({ owner }) => owner);
    const children = members.map(({ row }) => row);
    return { key: `project ${folder}`, item: projectItem(folder, owners), children };
  });
}

function savedItem(saved: SavedConversation): Partial<TreeItem> {
  const facts = inert(
    `${saved.agent}${saved.parent ? " · subagent" : ""} · ${age(saved.modified)}`,
  );
  return {
    label: inert(saved.name),
    description: `saved · ${facts}`,
    tooltip: `${inert(saved.title)}\n${facts}\nSaved by the agent. Opening it changes nothing there.`,
    iconPath: new ThemeIcon("archive"),
    contextValue: "",
    command: { title: "Open", command: "ctxls.openSaved", arguments: [saved] },
  };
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
