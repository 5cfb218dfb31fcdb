/** How numbers and times read. The map's page shares this, so it must not import `vscode`. */

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const RELATIVE = new Intl.RelativeTimeFormat("en", { style: "narrow" });
const SECONDS_IN = { day: 86_400, hour: 3_600, minute: 60 } as const;

export function count(value: number): string {
  return value.toLocaleString("en");
}

export function counted(value: number, noun: string): string {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

export function signed(value: number): string {
  return value.toLocaleString("en", { signDisplay: "always" });
}

/** The share of the budget, or the plain size where there is no budget. */
export function fill(tokens: number, limit: number | null): string {
  return limit ? `${Math.round((100 * tokens) / limit)}%` : `~${COMPACT.format(tokens)} tokens`;
}

export function size(tokens: number, limit: number | null): string {
  return `About ${count(tokens)}${limit ? ` of ${count(limit)}` : ""} tokens`;
}

export function age(unixSeconds: number): string {
  const elapsed = Date.now() / 1000 - unixSeconds;
  const unit = (["day", "hour", "minute"] as const).find((name) => elapsed >= SECONDS_IN[name]);
  return unit ? RELATIVE.format(-Math.floor(elapsed / SECONDS_IN[unit]), unit) : "just now";
}
