/** The map's list. Only the rows in sight exist, so 10,000 turns cost no more than 50. */

import { MapTask } from "../src/protocol";
import { element } from "./elements";
import { Row, rowElement } from "./rows";

interface Actions {
  jump(line: number, takeFocus: boolean): void;
  setOpen(task: MapTask, isOpen: boolean): void;
  showChanges(task: MapTask): void;
}

const ROW_HEIGHT = 24;
const SPARE_ROWS = 10;

export class RowList {
  private readonly canvas = element("div", "rows");
  private rows: Row[] = [];
  private chosen = 0;

  readonly root = element("div", "turns", this.canvas);

  constructor(private readonly actions: Actions) {
    this.root.tabIndex = 0;
    this.root.role = "tree";
    this.root.ariaLabel =
      "Tasks and turns. Enter goes to one, Space shows it, and C shows its changes.";
    this.root.style.setProperty("--row-height", `${ROW_HEIGHT}px`);
    this.root.addEventListener("scroll", () => this.draw());
    this.root.addEventListener("keydown", (event) => this.press(event));
    this.canvas.addEventListener("click", (event) => this.click(event));
    new ResizeObserver(() => this.draw()).observe(this.root);
  }

  show(rows: Row[]): void {
    this.rows = rows;
    this.chosen = Math.max(0, Math.min(this.chosen, rows.length - 1));
    this.canvas.style.height = `${rows.length * ROW_HEIGHT}px`;
    this.draw();
  }

  choose(index: number): void {
    this.chosen = Math.max(0, Math.min(index, this.rows.length - 1));
    const top = this.chosen * ROW_HEIGHT;
    const { scrollTop, clientHeight } = this.root;
    this.root.scrollTop = Math.min(top, Math.max(scrollTop, top + ROW_HEIGHT - clientHeight));
    this.draw();
  }

  private click({ clientY, target }: MouseEvent): void {
    const hits = (selector: string) => target instanceof Element && target.closest(selector);
    const [isOnChanges, isOnTwistie] = [hits(".changes"), hits(".task .label")];
    this.choose(Math.floor((clientY - this.canvas.getBoundingClientRect().top) / ROW_HEIGHT));
    const row = this.rows[this.chosen];
    if (row?.task && isOnChanges) this.actions.showChanges(row.task);
    else if (row?.task && isOnTwistie) this.actions.setOpen(row.task, !row.isOpen);
    else if (row) {
      if (row.task) this.actions.setOpen(row.task, true);
      this.actions.jump(row.entry.line, true);
    }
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
    const [move, row] = [moves[event.key], this.rows[this.chosen]];
    const taskAt = this.rows.findLastIndex(({ task }, at) => task && at <= this.chosen);
    const task = this.rows[taskAt]?.task;
    if (move !== undefined) this.choose(this.chosen + move);
    else if (row && ["Enter", " "].includes(event.key)) {
      this.actions.jump(row.entry.line, event.key === "Enter");
    } else if (task && event.key === "ArrowRight") this.actions.setOpen(task, true);
    else if (task && event.key === "ArrowLeft") {
      this.choose(taskAt);
      this.actions.setOpen(task, false);
    } else if (task && event.key === "c") this.actions.showChanges(task);
    else return;
    event.preventDefault();
  }

  private draw(): void {
    const { scrollTop, clientHeight } = this.root;
    const first = Math.max(0, Math.floor(scrollTop / ROW_HEIGHT) - SPARE_ROWS);
    const last = Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT) + SPARE_ROWS;
    const rows = this.rows.slice(first, last).map((each, at) => this.placed(each, first + at));
    this.canvas.replaceChildren(...rows);
    this.root.setAttribute("aria-activedescendant", `row-${this.chosen}`);
  }

  private placed(content: Row, index: number): HTMLElement {
    const row = rowElement(content);
    row.id = `row-${index}`;
    row.ariaSelected = `${index === this.chosen}`;
    row.ariaPosInSet = `${index + 1}`;
    row.ariaSetSize = `${this.rows.length}`;
    row.style.top = `${index * ROW_HEIGHT}px`;
    return row;
  }
}
