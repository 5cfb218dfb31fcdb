import { ContextMap } from "../protocol";

export type ToPage = { map: ContextMap } | { notice: string };

export type FromPage =
  | { kind: "ready" }
  | { kind: "fit" }
  | { kind: "changes"; task: number }
  | { kind: "jump"; line: number; takeFocus: boolean };
