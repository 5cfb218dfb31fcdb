/**
 * Sends OpenCode's requests to a model through the gateway. It wraps `fetch`, since only there is
 * the address final: a login's own plugin may rewrite the one in the configuration.
 */

import { call } from "../gateway.ts";
import { compactionSize, type Compaction, type Model } from "./limit.ts";
import {
  refuseChange,
  withOutputsAllowed,
  type Permissions,
  type ToolArguments,
} from "./permissions.ts";

interface PluginInput {
  directory: string;
  client: {
    tui: { showToast(options: { body: { message: string; variant: "warning" } }): unknown };
  };
}

interface Config {
  compaction?: Compaction;
  permission?: Permissions;
}

const OUTPUTS = process.env.CTXLS_READABLE_FOLDER;
const LIMIT_HEADER = "x-ctxls-limit";
const EDITABLE_PATH = /(\/(messages|responses|chat\/completions)|:(stream)?generateContent)$/i;
let isInstalled = false;

/** OpenCode calls this once for each project that it opens. */
export default function plugin({ client, directory }: PluginInput): Promise<object> {
  if (!isInstalled) {
    isInstalled = true;
    redirectFetch((message) => client.tui.showToast({ body: { message, variant: "warning" } }));
  }
  let compaction: Compaction | undefined;
  return Promise.resolve({
    config(config: Config) {
      compaction = config.compaction;
      if (OUTPUTS) config.permission = withOutputsAllowed(OUTPUTS, config.permission);
    },
    "tool.execute.before"({ tool }: { tool: string }, { args }: { args: ToolArguments }) {
      if (OUTPUTS) refuseChange(OUTPUTS, directory, tool, args);
    },
    "chat.headers"({ model }: { model: Model }, { headers }: { headers: Record<string, string> }) {
      headers[LIMIT_HEADER] = String(compactionSize(model, compaction));
    },
  });
}

function redirectFetch(warn: (message: string) => void): void {
  const direct = globalThis.fetch;
  const unserved = new Set<string>();

  async function redirected(input: string | URL | Request, init?: RequestInit): Promise<Response> {
    const headers = new Headers(init?.headers ?? (input instanceof Request ? input.headers : {}));
    if (!headers.has("x-opencode-session-id")) return direct(input, init);
    const url = new URL(input instanceof Request ? input.url : input);
    // An AWS signature covers the body, so no edit could pass.
    if (!EDITABLE_PATH.test(url.pathname) || headers.get("authorization")?.startsWith("AWS4-")) {
      if (!unserved.has(url.host)) warn(`ctxls cannot edit requests to ${url.host}.`);
      unserved.add(url.host);
      headers.delete(LIMIT_HEADER);
      return direct(input, { ...init, headers });
    }
    const route = await call("route", { upstream: url.origin });
    const target = route.url + url.pathname + url.search;
    return direct(input instanceof Request ? new Request(target, input) : target, init);
  }

  // Bun's `fetch` has properties of its own.
  globalThis.fetch = Object.assign(redirected, direct);
}
