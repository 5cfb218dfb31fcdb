/** The server's additions to LSP, as docs/protocol.md states them. */

export type State = "accepted" | "pending" | "rejected" | "overwritten" | "unknown";

export interface Position {
  line: number;
  character: number;
}

export interface Range {
  start: Position;
  end: Position;
}

export interface Flow {
  canPause: boolean;
  running: boolean;
  paused: boolean;
  held: boolean;
  request: string | null;
  run: string | null;
  successor: string | null;
}

/** What a status and an entry of the list both say. */
export interface Conversation extends Flow {
  name: string | null;
  state: State;
  tokens: number;
  limit: number | null;
  overBudget: boolean;
  stuck: boolean;
  refusal: string | null;
  host: string;
  agent: string | null;
  model: string | null;
  parent: string | null;
}

export interface Status extends Conversation {
  limitSource: string | null;
  uri: string;
  revision: number | null;
  detail: string;
  busy: boolean;
  ended: boolean;
  canWriteBack: boolean;
  behind: string | null;
  purges: number;
  canReapply: boolean;
  version: string | null;
}

export interface Overrides {
  force?: boolean;
  prefer?: "mine" | "theirs";
  /** The token of the conflict that `prefer` answers. */
  shown?: string;
  automatic?: boolean;
}

export interface SaveResult {
  status: "saved" | "merged" | "unchanged" | "refused" | "conflict";
  message: string;
}

export interface WriteResult {
  status: SaveResult["status"] | "waiting";
  message: string;
  base: string;
  /** The turn that an automatic save left out. */
  typed?: string;
  canForce?: boolean;
  error?: Position;
  conflict?: { token: string; theirs: string };
}

export interface StoredChange {
  base: string;
  draft: string;
}

/** The old lines' start and end, and the new lines' start and end. */
export type LineChange = [number, number, number, number];

export interface Edited {
  message: string;
  cursor?: Position;
}

export interface Slot {
  uri: string;
  entry: number;
  part: number;
  /** The keys that lead to a string among the arguments of the call that `part` counts. */
  argument?: (string | number)[];
}

export type ViewName =
  | "accepted"
  | "revision"
  | "restored"
  | "disk"
  | "messages"
  | "acceptedMessages"
  | "audit"
  | "changes";

/** From a `line` of a view to the `target` line of the live file. */
export interface TurnLink {
  line: number;
  label: string;
  target: number;
}

export interface Revision {
  revision: number;
  time: number;
  kind: string;
  accepted: boolean;
  tokens: number;
  change: number;
  about: string;
}

export interface MapEntry {
  label: string;
  role: string;
  summary: string;
  about: string;
  tokens: number;
  line: number;
}

export interface MapTask {
  number: number;
  title: string;
  tokens: number;
  firstEntry: number;
  entryCount: number;
  touched: string;
  changedFiles: string[];
}

export interface ContextMap {
  limitSource: string | null;
  tokens: number;
  limit: number | null;
  name: string;
  uncached: number | null;
  droppedThinking: number;
  kinds: { kind: string; tokens: number }[];
  tools: { tool: string; tokens: number }[];
  history: Omit<Revision, "about">[];
  tasks: MapTask[];
  entries: MapEntry[];
}

export interface DeletedTurn {
  id: string;
  label: string;
  role: string;
  summary: string;
  about: string;
  tokens: number;
  source: string;
}

export interface TrimMove {
  id: string;
  label: string;
  kind: string;
  tool: string | null;
  summary: string;
  about: string;
  tokens: number;
  path: string | null;
}

export interface TrimPlan {
  message: string;
  fits: boolean;
  before: number;
  after: number;
  moves: TrimMove[];
  text: string;
}

export interface SavedConversation {
  id: string;
  name: string;
  agent: string;
  agentId: string;
  title: string;
  project: string | null;
  modified: number;
  /** The `id` of the conversation that started it. */
  parent: string | null;
}

export interface WriteBackReport {
  outcome: "written" | "undone" | "planned" | "unchanged";
  changes: string[];
  advice: string | null;
  /** A command line, quoted for the platform's shell. */
  resume: string;
  project: string | null;
}

interface WithProgress {
  workDoneToken: string;
}

export interface LiveContext extends Conversation {
  id: string;
  path: string;
  format: string;
  project: string | null;
  prompt: string | null;
  subagent: boolean;
  modified: number;
  canForget: boolean;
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
  "replaceWithNote",
  "putBack",
  "deleteTask",
  "trimTask",
  "replaceTask",
] as const;

interface About {
  uri: string;
}

/** Each method's parameters and result. */
export interface Requests {
  "ctxls/read": [
    About & { base?: string },
    { text: string; base: string; changes?: { version: number; lines: LineChange[] } },
  ];
  "ctxls/write": [
    About &
      Overrides & { text: string; base: string; earlier: StoredChange[]; cursors: Position[] },
    WriteResult,
  ];
  "ctxls/readText": [Slot & { base?: string }, { text: string; title: string; base: string }];
  "ctxls/writeText": [Slot & Overrides & { text: string; base: string }, WriteResult];
  "ctxls/eraseText": [About & { text: string }, string];
  "ctxls/view": [
    About & { view: ViewName; revision?: number; task?: number },
    { title: string; text: string; revision: number | null; links?: TurnLink[] },
  ];
  "ctxls/history": [About, Revision[]];
  "ctxls/planRestore": [
    About & { revision: number },
    { newer: number; dropped: number; base: string },
  ];
  "ctxls/map": [About, ContextMap];
  "ctxls/deleted": [About, DeletedTurn[]];
  "ctxls/planTrim": [About & { target?: string; deep?: boolean; ids?: string[] }, TrimPlan];
  "ctxls/refusal": [
    About,
    { message: string; range: Range; edited: boolean; mostTokens: number | null } | null,
  ];
  "ctxls/agents": [object, string[]];
  "ctxls/list": [object, LiveContext[]];
  "ctxls/listSaved": [{ folders: string[] }, SavedConversation[]];
  "ctxls/openSaved": [WithProgress & { reference: string }, { path: string }];
  "ctxls/demo": [object, { path: string }];
}

/** Each command's argument and result. */
export interface Commands {
  "ctxls.save": [About & Overrides, SaveResult];
  "ctxls.restore": [
    About & { revision: number; keepNew?: boolean; base?: string; force?: boolean },
    SaveResult,
  ];
  "ctxls.reapply": [About & Pick<Overrides, "prefer">, SaveResult];
  "ctxls.trim": [About & { ids: string[] }, Edited];
  "ctxls.bringBack": [About & { id: string }, Edited];
  "ctxls.edit": [
    About & { action: (typeof EDIT_ACTIONS)[number]; range: Range; version: number },
    Edited,
  ];
  "ctxls.fixAll": [About & { unsafe: boolean }, Edited];
  "ctxls.redact": [Redaction & { purge: boolean }, { message: string }];
  "ctxls.erase": [About, null];
  "ctxls.pause": [About, Flow];
  "ctxls.step": [About & { request: string }, Flow];
  "ctxls.resume": [About, Flow];
  "ctxls.setFit": [About & { size: string }, { message: string }];
  "ctxls.writeBack": [About & WithProgress & { dryRun: boolean; undo: boolean }, WriteBackReport];
  "ctxls.forget": [About, { message: string }];
}

export interface Redaction extends About {
  version?: number;
  range?: Range;
  text?: string;
  secrets?: boolean;
}
