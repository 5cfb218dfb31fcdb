/** The one thing that a person most needs to know about a conversation, and how it looks. */

import { Conversation, State } from "./protocol";

export interface Condition {
  word: string;
  icon: string;
  alert?: "error" | "warning";
}

const OF_STATE: Record<State, Omit<Condition, "word">> = {
  accepted: { icon: "pass" },
  pending: { icon: "clock" },
  rejected: { icon: "error", alert: "error" },
  overwritten: { icon: "warning", alert: "warning" },
  unknown: { icon: "question" },
};

export function conditionOf(conversation: Conversation): Condition {
  const { state, held, running, paused, stuck, overBudget } = conversation;
  const ofState = { word: state, ...OF_STATE[state] };
  if (stuck) return { word: held ? "stuck, held" : "stuck", icon: "circle-slash", alert: "error" };
  if (held) return { word: "request held", icon: "debug-stackframe", alert: "warning" };
  if (ofState.alert) return ofState;
  if (running && paused) return { word: "paused", icon: "debug-pause", alert: "warning" };
  if (overBudget) return { word: "over budget", icon: "flame", alert: "warning" };
  return ofState;
}

export function ownerOf({ agent, host, model }: Conversation): string {
  return [agent ?? host, model].filter(Boolean).join(" · ");
}
