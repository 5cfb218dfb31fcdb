import { State } from "./protocol";

export const STATE_ICONS: Record<State, string> = {
  accepted: "pass",
  pending: "clock",
  rejected: "error",
  overwritten: "warning",
  unknown: "question",
};
