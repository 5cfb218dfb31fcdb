/** The part of Pi's extension API that ctxls uses. Pi is no dependency of this package. */

export interface Message {
  role: string;
  summary?: string;
  stopReason?: string;
  errorMessage?: string;
  usage?: { input: number; cacheRead: number; cacheWrite: number };
}

export interface Entry {
  type: string;
  id: string;
  message?: Message;
}

export interface Context {
  hasUI: boolean;
  signal?: AbortSignal;
  model?: { id: string; contextWindow: number };
  sessionManager: {
    getSessionId(): string;
    buildSessionProjection(): {
      messages: Message[];
      entries: { sourceEntry: Entry; messages: Message[] }[];
    };
  };
  ui: {
    notify(text: string, level: "info" | "error"): void;
    setStatus(key: string, text: string): void;
  };
  abort(): void;
}

export interface Compaction {
  messagesToSummarize: Message[];
  turnPrefixMessages: Message[];
  isSplitTurn: boolean;
  previousSummary?: string;
  fileOps: Record<string, Set<string>>;
}

export interface BranchChange {
  entriesToSummarize: Entry[];
  userWantsSummary: boolean;
}

interface Events {
  session_start: unknown;
  session_shutdown: unknown;
  before_agent_start: { systemPromptOptions: { sections: Record<string, string> } };
  context_with_system: { messages: Message[] };
  message_end: { message: Message };
  session_before_compact: { preparation: Compaction; signal: AbortSignal };
  session_before_tree: { preparation: BranchChange; signal: AbortSignal };
}

export interface Pi {
  on<Name extends keyof Events>(
    name: Name,
    handler: (event: Events[Name], context: Context) => unknown,
  ): void;
  registerCommand(
    name: string,
    command: { description: string; handler(words: string, context: Context): Promise<void> },
  ): void;
}
