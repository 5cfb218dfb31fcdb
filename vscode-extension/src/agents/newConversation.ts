import { setTimeout } from "node:timers/promises";
import { LiveContext } from "../protocol";
import { Server } from "../server";

const POLL_MILLISECONDS = 700;

/**
 * Starts an agent, and gives the conversation of its first request, or nothing if it ends without
 * one. That is the one in its folder which was not running before, and is new or has changed.
 */
export async function firstConversation(
  server: Server,
  start: () => { hasEnded(): boolean; folder: string },
): Promise<LiveContext | undefined> {
  const list = () => server.request("ctxls/list", {});
  const before = new Map((await list()).map((context) => [context.path, context]));
  const agent = start();
  const isTheAgents = ({ path, project, subagent, agent: name, modified }: LiveContext) =>
    project === agent.folder &&
    name !== null &&
    !subagent &&
    !before.get(path)?.canPause &&
    before.get(path)?.modified !== modified;
  for (;;) {
    const hasEnded = agent.hasEnded();
    const found = (await list()).find(isTheAgents);
    if (found ?? hasEnded) return found;
    await setTimeout(POLL_MILLISECONDS);
  }
}
