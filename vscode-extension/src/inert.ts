const ZERO_WIDTH_SPACE = "\u200b";

/**
 * Text from a context, or a message that may quote one, made safe for the workbench.
 * Notifications turn `[label](command:…)` into a live link, and labels turn `$(name)` into an icon.
 */
export function inert(text: string): string {
  return text
    .replace(/(?<=[$\]])\(/g, `${ZERO_WIDTH_SPACE}(`)
    .replace(/[\t\r\n]+/g, " ")
    .replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, "\ufffd");
}
