/** The schemes. A slot's or a view's URI names its live file in its query. */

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

export function liveUriForPath(path: string): Uri {
  return Uri.file(path).with({ scheme: isGuardOn() ? GUARDED_SCHEME : "file" });
}

export function isSameFile(one: Uri | undefined, other: Uri | undefined): boolean {
  return one !== undefined && one.fsPath === other?.fsPath;
}

/** A URI under the live file's path, whose last segment is its tab's title. */
export function derivedUri(scheme: string, title: string, query: { uri: string }): Uri {
  const name = inert(title).replace(/[/\\]/g, " ");
  const path = `${Uri.parse(query.uri).path}/${name}`;
  return Uri.from({ scheme, path, query: JSON.stringify(query) });
}

export function queryOf(derived: Uri): unknown {
  return JSON.parse(derived.query);
}

/** The live file that a slot or a view shows. */
export function sourceOf(uri: Uri): Uri | undefined {
  const isDerived = [SLOT_SCHEME, VIEW_SCHEME].includes(uri.scheme);
  return isDerived ? Uri.parse((queryOf(uri) as { uri: string }).uri) : undefined;
}
