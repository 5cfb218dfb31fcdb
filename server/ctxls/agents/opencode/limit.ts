/** Where OpenCode compacts. Only a plugin sees the limits that it has settled on for a model. */

export interface Model {
  limit: { context: number; input?: number; output: number };
}

export interface Compaction {
  auto?: boolean;
  reserved?: number;
}

const MOST_OUTPUT = Number(process.env.OPENCODE_EXPERIMENTAL_OUTPUT_TOKEN_MAX) || 32_000;
const USUAL_RESERVE = 20_000;

/** Zero if it knows no limit. */
export function compactionSize({ limit }: Model, compaction: Compaction = {}): number {
  if (!limit.context || compaction.auto === false) return limit.input || limit.context;
  const output = Math.min(limit.output, MOST_OUTPUT) || MOST_OUTPUT;
  if (!limit.input) return limit.context - output;
  return limit.input - (compaction.reserved ?? Math.min(USUAL_RESERVE, output));
}
