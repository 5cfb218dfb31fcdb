/** Lets OpenCode read one folder outside its project. Of its rules, the last that matches wins. */

import { basename, dirname, join } from "node:path";

type Rules = string | Record<string, string>;
export type Permissions = Record<string, Rules | undefined>;

/** A person who denies all outside folders keeps that rule. */
export function allowOnlyReading(folder: string, permissions: Permissions = {}): Permissions {
  const outside = byPattern(permissions.external_directory);
  if ((outside["*"] ?? permissions["*"]) === "deny") return permissions;
  // An edit is matched by its path from the project, so only the folder's end is certain.
  const inside = join(`*${basename(dirname(folder))}`, basename(folder), "?".repeat(16), "*");
  return {
    ...permissions,
    external_directory: { ...outside, [join(folder, "*")]: "allow" },
    edit: { ...byPattern(permissions.edit), [inside]: "deny" },
  };
}

function byPattern(rules: Rules = {}): Record<string, string> {
  return typeof rules === "string" ? { "*": rules } : rules;
}
