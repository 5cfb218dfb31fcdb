/**
 * Lets OpenCode read the moved outputs, which lie outside its project.
 *
 * Its permission for an outside folder covers changes too. A rule against those would make it offer
 * its editing tools to the agents that may not edit, so they are refused as they are called.
 */

import { join, resolve, sep } from "node:path";

type Rules = string | Record<string, string>;
export type Permissions = Record<string, Rules | undefined>;

export interface ToolArguments {
  filePath?: string;
  patchText?: string;
}

/** Only a pointer names such a folder. The one above it has other projects' folders too. */
const OF_ONE_CONVERSATION = join("?".repeat(16), "*");
const PATCHED_FILE = /^\s*\*\*\* (?:\w+ File|Move to):(.+)$/gm;

/** The last rule that matches wins. A person who denies all outside folders keeps that rule. */
export function withOutputsAllowed(folder: string, permissions: Permissions = {}): Permissions {
  const rules = permissions.external_directory ?? {};
  const outside = typeof rules === "string" ? { "*": rules } : rules;
  if ((outside["*"] ?? permissions["*"]) === "deny") return permissions;
  const allowed = { ...outside, [join(folder, OF_ONE_CONVERSATION)]: "allow" };
  return { ...permissions, external_directory: allowed };
}

export function refuseChange(folder: string, project: string, tool: string, args: ToolArguments) {
  const paths = changedFiles(tool, args).map((path) => resolve(project, path.trim()));
  if (paths.some((path) => path.startsWith(folder + sep))) {
    throw new Error("A moved output can only be read.");
  }
}

function changedFiles(tool: string, { filePath = "", patchText = "" }: ToolArguments): string[] {
  if (tool === "edit" || tool === "write") return [filePath];
  if (tool !== "apply_patch") return [];
  return Array.from(patchText.matchAll(PATCHED_FILE), (found) => found[1] ?? "");
}
