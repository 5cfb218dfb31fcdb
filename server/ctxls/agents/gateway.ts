/** Calls the `ctxls run` that started this agent. */

import { Agent, type IncomingMessage, request } from "node:http";
import { json } from "node:stream/consumers";

export interface Status {
  path: string | null;
  state: string;
  detail: string;
  tokens: number | null;
  limit: number | null;
  edited: boolean;
  paused: boolean;
  held: boolean | number;
}

interface Answers {
  /** `messages` is null when no edit applies. */
  sync: { messages: unknown[] | null };
  preview: { messages: unknown[] | null };
  reply: unknown;
  refusal: unknown;
  prompt: { prompt: string | null };
  route: { url: string };
  status: Status;
  pause: Status;
  step: Status;
  resume: Status;
}

// The default agent may be set to use a proxy, and the gateway is on this machine.
const agent = new Agent();

/** Not `fetch`, which gives up after five minutes: a pause can last longer. */
export async function call<Name extends keyof Answers>(
  name: Name,
  body: object,
  signal?: AbortSignal,
): Promise<Answers[Name]> {
  const base = process.env.CTXLS_EXTENSION_URL;
  if (!base) throw new Error("This agent was not started by ctxls run.");
  const options = {
    method: "POST",
    headers: { "content-type": "application/json" },
    agent,
    signal,
  };
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    request(`${base}/${name}`, options, resolve).on("error", reject).end(JSON.stringify(body));
  });
  const answer = await json(response);
  if (response.statusCode === 200) return answer as Answers[Name];
  throw new Error((answer as { error: { message: string } }).error.message);
}
