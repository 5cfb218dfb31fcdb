/** The server's additions to LSP, as docs/protocol.md states them. */

export type State = "accepted" | "pending" | "rejected" | "overwritten" | "unknown";

export interface Status {
  uri: string;
  revision: number | null;
  state: State;
  tokens: number;
  limit: number | null;
  host: string;
  detail: string;
  busy: boolean;
  canReapply: boolean;
  version: string | null;
}

export interface Overrides {
  force?: boolean;
  prefer?: "mine" | "theirs";
}

export interface SaveResult {
  status: "saved" | "merged" | "unchanged" | "refused" | "conflict";
  message: string;
}

export interface WriteResult extends SaveResult {
  base: string;
}

export interface Slot {
  uri: string;
  entry: number;
  part: number;
}

export type ViewName = "accepted" | "revision" | "disk" | "messages" | "acceptedMessages" | "audit";

export interface Revision {
  revision: number;
  time: number;
  kind: string;
  accepted: boolean;
  tokens: number;
  change: number;
}

export interface MapEntry {
  label: string;
  role: string;
  summary: string;
  tokens: number;
  line: number;
}

export interface ContextMap {
  tokens: number;
  limit: number | null;
  uncached: number | null;
  history: Revision[];
  entries: MapEntry[];
}

export interface DeletedTurn {
  id: string;
  role: string;
  summary: string;
  tokens: number;
  source: string;
}

export interface TrimPlan {
  message: string;
  fits: boolean;
  moves: { label: string; summary: string; tokens: number; path: string }[];
  text: string;
  version: number;
}

export interface LiveContext {
  path: string;
  host: string;
  format: string;
  project: string | null;
  prompt: string | null;
  subagent: boolean;
  modified: number;
  tokens: number;
  limit: number | null;
  state: State;
}

export const EDIT_ACTIONS = [
  "delete",
  "deleteExchange",
  "moveUp",
  "moveDown",
  "addNote",
  "keepEnds",
  "moveOutput",
  "dropImage",
] as const;

interface Position {
  line: number;
  character: number;
}

interface About {
  uri: string;
}

/** Each method's parameters and result. */
export interface Requests {
  "ctxls/read": [About, { text: string; base: string }];
  "ctxls/write": [About & Overrides & { text: string; base: string }, WriteResult];
  "ctxls/readText": [Slot & { base?: string }, { text: string; title: string; base: string }];
  "ctxls/writeText": [Slot & Overrides & { text: string; base: string }, WriteResult];
  "ctxls/view": [
    About & { view: ViewName; revision?: number },
    { title: string; text: string; revision: number | null },
  ];
  "ctxls/history": [About, Revision[]];
  "ctxls/map": [About, ContextMap];
  "ctxls/deleted": [About, DeletedTurn[]];
  "ctxls/planTrim": [About & { tokens?: number }, TrimPlan];
  "ctxls/list": [object, LiveContext[]];
  "ctxls/demo": [object, { path: string }];
}

/** Each command's argument and result. */
export interface Commands {
  "ctxls.save": [About & Overrides, SaveResult];
  "ctxls.restore": [About & { revision: number; force?: boolean }, SaveResult];
  "ctxls.reapply": [About & Pick<Overrides, "prefer">, SaveResult];
  "ctxls.trim": [About & { tokens?: number; version: number }, { message: string }];
  "ctxls.bringBack": [About & { id: string }, { message: string }];
  "ctxls.edit": [
    About & {
      action: (typeof EDIT_ACTIONS)[number];
      range: { start: Position; end: Position };
      version: number;
    },
    { message: string },
  ];
}
