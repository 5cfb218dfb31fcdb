/** The schemes. A slot's or a view's URI lies directly under its live file's path. */

import { posix } from "node:path";
import { TextDocument, Uri } from "vscode";
import { inert } from "./inert";
import { isGuardOn } from "./settings";

export const GUARDED_SCHEME = "ctxls";
export const SLOT_SCHEME = "ctxls-slot";
export const VIEW_SCHEME = "ctxls-view";

export const TEXT_LANGUAGE = "clm-context";
export const JSON_LANGUAGE = "clm-context-json";
export const PLAIN_LANGUAGE = "clm-context-plain";

export function isLiveDocument({ uri, languageId }: TextDocument): boolean {
  return (
    ["file", GUARDED_SCHEME].includes(uri.scheme) &&
    [TEXT_LANGUAGE, JSON_LANGUAGE].includes(languageId)
  );
}

/** The same places as the `filenamePatterns` in package.json, for a file that has no document. */
export function looksLive({ path }: Uri): boolean {
  return /\/(clm\/context\.(txt|json)|(clearhead|pi-context-tidy)-[^/]*\/context\.json)$/i.test(
    path,
  );
}

export function liveUriForPath(path: string): Uri {
  return Uri.file(path).with({ scheme: isGuardOn() ? GUARDED_SCHEME : "file" });
}

export function isSameFile(one: Uri | undefined, other: Uri | undefined): boolean {
  return one !== undefined && one.fsPath === other?.fsPath;
}

/** Its last segment is its tab's title. It is kept short, since VS Code quotes it in a refusal. */
export function derivedUri(scheme: string, title: string, { uri, ...rest }: { uri: string }): Uri {
  const live = Uri.parse(uri);
  const name = inert(title).replace(/[/\\]/g, " ");
  const query = JSON.stringify({ of: live.scheme, ...rest });
  return live.with({ scheme, path: `${live.path}/${name}`, query });
}

/** What `derivedUri` was given. */
export function queryOf(derived: Uri): { uri: string } {
  const { of: scheme, ...rest } = JSON.parse(derived.query) as { of: string };
  const live = derived.with({ scheme, path: posix.dirname(derived.path), query: "", fragment: "" });
  return { uri: live.toString(), ...rest };
}

/** The live file that a slot or a view shows. */
export function sourceOf(uri: Uri): Uri | undefined {
  const isDerived = [SLOT_SCHEME, VIEW_SCHEME].includes(uri.scheme);
  return isDerived ? Uri.parse(queryOf(uri).uri) : undefined;
}
