import { setTimeout } from "node:timers/promises";
import { LiveContext } from "../protocol";
import { Server } from "../server";

const POLL_MILLISECONDS = 700;

async function running(server: Server): Promise<LiveContext[]> {
  const contexts = await server.request("ctxls/list", {});
  return contexts.filter(({ canPause, subagent }) => canPause && !subagent);
}

/** Starts an agent, and gives the conversation of its first request, or nothing if it ends first. */
export async function firstConversation(
  server: Server,
  start: () => { hasEnded(): boolean; folder: string },
): Promise<LiveContext | undefined> {
  const known = new Set((await running(server)).map(({ path }) => path));
  const agent = start();
  while (!agent.hasEnded()) {
    await setTimeout(POLL_MILLISECONDS);
    const found = (await running(server)).find(
      ({ path, project }) => !known.has(path) && project === agent.folder,
    );
    if (found) return found;
  }
  return undefined;
}
