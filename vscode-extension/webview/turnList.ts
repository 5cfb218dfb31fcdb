/** A bar for each turn. Only the rows in sight exist, so 10,000 turns cost no more than 50. */

import { MapEntry } from "../src/protocol";
import { count } from "../src/wording";
import { element, percent } from "./elements";
import { groupOf } from "./roles";

const ROW_HEIGHT = 24;
const SPARE_ROWS = 10;

export class TurnList {
  private readonly canvas = element("div", "rows");
  private entries: MapEntry[] = [];
  private largest = 1;
  private chosen = 0;

  readonly root = element("div", "turns", this.canvas);

  constructor(private readonly jump: (entry: MapEntry, takeFocus: boolean) => void) {
    this.root.tabIndex = 0;
    this.root.role = "listbox";
    this.root.ariaLabel = "Turns. Enter goes to one, and Space shows it.";
    this.root.style.setProperty("--row-height", `${ROW_HEIGHT}px`);
    this.root.addEventListener("scroll", () => this.draw());
    this.root.addEventListener("keydown", (event) => this.press(event));
    this.canvas.addEventListener("click", ({ clientY }) => {
      this.choose(Math.floor((clientY - this.canvas.getBoundingClientRect().top) / ROW_HEIGHT));
      this.open(true);
    });
    new ResizeObserver(() => this.draw()).observe(this.root);
  }

  show(entries: MapEntry[]): void {
    this.entries = entries;
    this.largest = entries.reduce((most, { tokens }) => Math.max(most, tokens), 1);
    this.chosen = Math.max(0, Math.min(this.chosen, entries.length - 1));
    this.canvas.style.height = `${entries.length * ROW_HEIGHT}px`;
    this.draw();
  }

  choose(index: number): void {
    this.chosen = Math.max(0, Math.min(index, this.entries.length - 1));
    const top = this.chosen * ROW_HEIGHT;
    const { scrollTop, clientHeight } = this.root;
    this.root.scrollTop = Math.min(top, Math.max(scrollTop, top + ROW_HEIGHT - clientHeight));
    this.draw();
  }

  private open(takeFocus: boolean): void {
    const entry = this.entries[this.chosen];
    if (entry) this.jump(entry, takeFocus);
  }

  private press(event: KeyboardEvent): void {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const page = Math.floor(this.root.clientHeight / ROW_HEIGHT);
    const moves: Record<string, number> = {
      ArrowUp: -1,
      ArrowDown: 1,
      PageUp: -page,
      PageDown: page,
      Home: -Infinity,
      End: Infinity,
    };
    const move = moves[event.key];
    if (move !== undefined) this.choose(this.chosen + move);
    else if (event.key === "Enter" || event.key === " ") this.open(event.key === "Enter");
    else return;
    event.preventDefault();
  }

  private draw(): void {
    const { scrollTop, clientHeight } = this.root;
    const first = Math.max(0, Math.floor(scrollTop / ROW_HEIGHT) - SPARE_ROWS);
    const last = Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT) + SPARE_ROWS;
    const rows = this.entries.slice(first, last).map((each, at) => this.row(each, first + at));
    this.canvas.replaceChildren(...rows);
    this.root.setAttribute("aria-activedescendant", `turn-${this.chosen}`);
  }

  private row({ label, role, summary, tokens }: MapEntry, index: number): HTMLElement {
    const bar = element("span", `bar ${groupOf(role)}`);
    bar.style.width = percent(tokens, this.largest);
    const row = element(
      "div",
      "turn",
      element("span", "label", label),
      element("span", "role", role),
      element("span", "summary", summary),
      element("span", "track", bar),
      element("span", "tokens", count(tokens)),
    );
    row.id = `turn-${index}`;
    row.role = "option";
    row.title = summary;
    row.ariaSelected = `${index === this.chosen}`;
    row.ariaPosInSet = `${index + 1}`;
    row.ariaSetSize = `${this.entries.length}`;
    row.style.top = `${index * ROW_HEIGHT}px`;
    return row;
  }
}
