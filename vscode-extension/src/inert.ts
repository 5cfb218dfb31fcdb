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

/** An inert `text` followed by links of our own, for a notification that can have no buttons. */
export function withCommandLinks(
  text: string,
  links: Record<string, string>,
  argument: number,
): string {
  // An unclosed bracket would draw the text into the first link.
  const closed = inert(text).replace(/\[(?![^\]]*\])/g, "\uff3b");
  const rendered = Object.entries(links).map(
    ([label, id]) => `[${label}](command:${id}?${argument})`,
  );
  return `${closed} ${rendered.join(" · ")}`.trimEnd();
}
