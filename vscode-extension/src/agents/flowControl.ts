import { Uri } from "vscode";
import { saveIfModified } from "../guard/saveCommands";
import { Saves } from "../guard/saves";
import { mention } from "../notifications";
import { Server } from "../server";

export const ACTIONS = ["pause", "step", "resume"] as const;

/** A quick agent's next request can be held between the two clicks of a double click. */
const DOUBLE_CLICK_MILLISECONDS = 300;

/** Pause, Step and Resume, wherever their buttons are. */
export class FlowControl {
  private lastStep = { path: "", time: 0 };

  constructor(
    private readonly server: Server,
    private readonly saves: Saves,
  ) {}

  /** `request` is the held one that the person was shown. A step releases no other. */
  async apply(action: (typeof ACTIONS)[number], live: Uri, request: string | null): Promise<void> {
    if (action === "step" && this.isSecondClick(live)) return;
    // Otherwise the request would go without the edit that it was held for.
    if (action !== "pause" && !(await saveIfModified(this.server, this.saves, live))) return;
    const uri = live.toString();
    if (action !== "step") await this.server.execute(`ctxls.${action}`, { uri });
    else if (request) await this.server.execute("ctxls.step", { uri, request });
    else mention("No request is held yet.");
  }

  private isSecondClick({ path }: Uri): boolean {
    const previous = this.lastStep;
    this.lastStep = { path, time: Date.now() };
    return previous.path === path && Date.now() - previous.time < DOUBLE_CLICK_MILLISECONDS;
  }
}
