/**
 * Pi writes its summaries from the original history. These functions put the edited messages into
 * what it has prepared, and leave the writing to Pi.
 */

import { call } from "../gateway.ts";
import type { BranchChange, Compaction, Context, Message } from "./api.ts";

async function withEdits(messages: Message[], context: Context, signal: AbortSignal) {
  const conversation = context.sessionManager.getSessionId();
  const answer = await call("preview", { conversation, messages }, signal);
  return answer.messages as Message[] | null;
}

const isSummary = (message: Message) => message.role === "compactionSummary";

export async function editCompaction(plan: Compaction, context: Context, signal: AbortSignal) {
  const summaries = context.sessionManager.buildSessionProjection().messages.filter(isSummary);
  const original = [...summaries, ...plan.messagesToSummarize, ...plan.turnPrefixMessages];
  const edited = await withEdits(original, context, signal);
  if (!edited) return;
  plan.previousSummary = edited.find(isSummary)?.summary;
  // An edit can move a message across the place where Pi split the turn, so one summary covers all.
  plan.messagesToSummarize = edited.filter((message) => !isSummary(message));
  plan.turnPrefixMessages = [];
  plan.isSplitTurn = false;
  // The summary ends with the files that were read or changed, those of deleted calls included.
  const remaining = JSON.stringify(edited);
  for (const paths of Object.values(plan.fileOps)) {
    for (const path of paths) {
      if (!remaining.includes(JSON.stringify(path).slice(1, -1))) paths.delete(path);
    }
  }
}

export async function editBranchSummary(plan: BranchChange, context: Context, signal: AbortSignal) {
  if (!plan.userWantsSummary) return;
  const { entries } = context.sessionManager.buildSessionProjection();
  const projected = new Map(entries.map((entry) => [entry.sourceEntry.id, entry.messages]));
  // Entries that a compaction replaced are not projected. Its summary stands for them.
  const leaving = new Set(plan.entriesToSummarize.map((entry) => entry.id));
  const original = [...projected].flatMap(([id, messages]) => (leaving.has(id) ? messages : []));
  const edited = await withEdits(original, context, signal);
  const isCompacted = [...leaving].some((id) => !projected.has(id));
  if (!edited && !isCompacted) return;
  // Pi keeps its own reference to this array.
  plan.entriesToSummarize.length = 0;
  for (const [index, message] of (edited ?? original).entries()) {
    plan.entriesToSummarize.push({ type: "message", id: `ctxls-${index}`, message });
  }
}
