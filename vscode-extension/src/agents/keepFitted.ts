import { Disposable, window } from "vscode";
import { ActiveContext } from "../activeContext";
import { inform, registerCommand } from "../notifications";
import { Server } from "../server";
import { configuredFit } from "../settings";

const SIZE = /^[0-9]*\.?[0-9]+[km%]?$/i;
const EXAMPLES = "Give tokens, as in 80k, or a share of the agent's limit, as in 70%.";

/** For `ctxls run`. A shell reads these words, so nothing but a size may pass. */
export function fitOption(): string[] {
  const size = configuredFit();
  if (size && !SIZE.test(size)) throw new Error(`The setting ctxls.fit is not a size. ${EXAMPLES}`);
  return size ? ["--fit", size] : [];
}

export function registerKeepFitted(server: Server, active: ActiveContext): Disposable {
  return registerCommand("ctxls.keepFitted", async () => {
    const uri = active.require().toString();
    const size = await window.showInputBox({
      title: "Keep Under a Size",
      prompt: `${EXAMPLES} Leave it empty to stop.`,
      value: configuredFit() || "70%",
      validateInput: (text) => (!text.trim() || SIZE.test(text.trim()) ? undefined : EXAMPLES),
    });
    if (size === undefined) return;
    void inform((await server.execute("ctxls.setFit", { uri, size })).message);
  });
}
