/** Gives each of Pi's conversations a live file, whatever its provider. */

import { call, type Status } from "../gateway.ts";
import type { Context, Pi } from "./api.ts";
import { editBranchSummary, editCompaction } from "./summaries.ts";

const FOOTER_INTERVAL_MS = 1000;

const identify = (context: Context) => ({ conversation: context.sessionManager.getSessionId() });

export default function extension(pi: Pi): void {
  editRequests(pi);
  editSummaries(pi);
  showState(pi);
}

function editRequests(pi: Pi): void {
  pi.on("before_agent_start", async (event, context) => {
    const { prompt } = await call("prompt", identify(context));
    if (prompt) event.systemPromptOptions.sections.ctxls = prompt;
  });

  // The last of the `context` events. It sees what other extensions changed, and it leaves system
  // messages in their places, where the prompt cache and signed thinking expect them.
  pi.on("context_with_system", async ({ messages }, context) => {
    const model = { model: context.model?.id, window: context.model?.contextWindow };
    try {
      const body = { ...identify(context), ...model, messages };
      return { messages: (await call("sync", body, context.signal)).messages ?? messages };
    } catch (error) {
      // If a handler throws, Pi sends the unedited history.
      if (!context.signal?.aborted) report(context, "The request was not sent.", error);
      context.abort();
      return { messages: messages.slice(0, 1) };
    }
  });

  pi.on("message_end", async ({ message }, context) => {
    const { role, stopReason, errorMessage, usage } = message;
    if (stopReason === "error") {
      await call("refusal", { ...identify(context), error: errorMessage });
    }
    if (role !== "assistant" || stopReason === "aborted" || stopReason === "error") return;
    const tokens = usage && usage.input + usage.cacheRead + usage.cacheWrite;
    await call("reply", { ...identify(context), messages: [message], input_tokens: tokens });
  });
}

function editSummaries(pi: Pi): void {
  const cancelOnFailure = (editing: Promise<void>, context: Context) =>
    editing.catch((error: unknown) => {
      report(context, "No summary was written.", error);
      return { cancel: true };
    });
  pi.on("session_before_compact", ({ preparation, signal }, context) =>
    cancelOnFailure(editCompaction(preparation, context, signal), context),
  );
  pi.on("session_before_tree", ({ preparation, signal }, context) =>
    cancelOnFailure(editBranchSummary(preparation, context, signal), context),
  );
}

function showState(pi: Pi): void {
  // A save or a pause happens outside Pi, so no event announces it.
  let timer: NodeJS.Timeout | undefined;
  pi.on("session_start", (_event, context) => {
    if (!context.hasUI) return;
    const refresh = async () => {
      const text = await call("status", identify(context)).then(describe, () => "not running");
      if (timer) context.ui.setStatus("ctxls", `ctxls: ${text}`);
    };
    timer = setInterval(() => void refresh(), FOOTER_INTERVAL_MS).unref();
  });
  pi.on("session_shutdown", () => {
    clearInterval(timer);
    timer = undefined;
  });

  pi.registerCommand("ctxls", {
    description: "Show the live file, or pause, step or resume requests",
    async handler(words, context) {
      const action = (["pause", "step", "resume"] as const).find((name) => name === words.trim());
      if (words.trim() && !action) {
        context.ui.notify("Usage: /ctxls [pause|step|resume]", "error");
        return;
      }
      const status = await call(action ?? "status", identify(context));
      const lines = [status.path, describe(status), status.detail];
      context.ui.notify(lines.filter(Boolean).join("\n"), "info");
    },
  });
}

function describe(status: Status): string {
  if (!status.path) return "no request yet";
  const words = [
    status.state,
    status.edited && "edited",
    status.held ? "request held" : status.paused && "paused",
    status.tokens && `${status.tokens.toLocaleString("en")} tokens`,
  ];
  return words.filter(Boolean).join(", ");
}

function report(context: Context, consequence: string, error: unknown): void {
  const text = `${consequence} ${error instanceof Error ? error.message : String(error)}`;
  if (context.hasUI) context.ui.notify(text, "error");
  else console.error(text);
}
