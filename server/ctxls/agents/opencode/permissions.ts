/** Lets OpenCode read one folder outside its project. Of its rules, the last that matches wins. */

import { basename, dirname, join } from "node:path";

type Rules = string | Record<string, string>;
export type Permissions = Record<string, Rules | undefined>;

/** Only a pointer names such a folder. The one above it has other projects' folders too. */
const OF_ONE_CONVERSATION = join("?".repeat(16), "*");

/** A person who denies all outside folders keeps that rule. */
export function allowOnlyReading(folder: string, permissions: Permissions = {}): Permissions {
  const outside = byPattern(permissions.external_directory);
  if ((outside["*"] ?? permissions["*"]) === "deny") return permissions;
  // An edit is matched by its path from the project, so only the folder's end is certain.
  const inside = join(`*${basename(dirname(folder))}`, basename(folder), OF_ONE_CONVERSATION);
  return {
    ...permissions,
    external_directory: { ...outside, [join(folder, OF_ONE_CONVERSATION)]: "allow" },
    edit: { ...byPattern(permissions.edit), [inside]: "deny" },
  };
}

function byPattern(rules: Rules = {}): Record<string, string> {
  return typeof rules === "string" ? { "*": rules } : rules;
}
