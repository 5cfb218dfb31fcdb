import { ContextMap } from "../protocol";

export type ToPage = { map: ContextMap } | { notice: string };

export type FromPage =
  { kind: "ready" } | { kind: "fit" } | { kind: "jump"; line: number; takeFocus: boolean };
