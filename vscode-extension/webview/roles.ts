export const ROLE_GROUPS = ["user", "assistant", "tool", "system", "other"] as const;

/** The colour class of a role, which may be any word at all. */
export function groupOf(role: string): (typeof ROLE_GROUPS)[number] {
  const name = role.toLowerCase();
  if (name === "user" || name === "assistant" || name === "system") return name;
  return name.startsWith("tool") || name === "bashexecution" ? "tool" : "other";
}
