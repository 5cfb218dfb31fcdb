import { setTimeout } from "node:timers/promises";

/** Reached only by a test that fails, so it can be long enough for a loaded machine. */
export const PATIENCE_MILLISECONDS = Number(process.env.CTXLS_TEST_PATIENCE ?? 120_000);
const POLL_MILLISECONDS = 100;

/** Repeats `attempt` until it stops throwing, and gives its result or its last failure. */
export async function eventually(attempt) {
  const deadline = Date.now() + PATIENCE_MILLISECONDS;
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
    await setTimeout(POLL_MILLISECONDS);
  }
}
