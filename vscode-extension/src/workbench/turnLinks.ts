import {
  CodeLens,
  Disposable,
  languages,
  Location,
  Position,
  Range,
  Selection,
  TextEditorRevealType,
  Uri,
} from "vscode";
import { inert } from "../inert";
import { registerCommand } from "../notifications";
import { TurnLink } from "../protocol";
import { reveal } from "../tabs";
import { sourceOf, VIEW_SCHEME } from "../uris";

const GO_TO_TURN = "ctxls.goToTurn";

export async function goToLine(live: Uri, line: number, preserveFocus = false): Promise<void> {
  const editor = await reveal(live, preserveFocus);
  editor.selection = new Selection(line, 0, line, 0);
  editor.revealRange(editor.selection, TextEditorRevealType.AtTop);
}

/** Leads from each message of a view to its turn in the live file. */
export class TurnLinks {
  private readonly byView = new Map<string, TurnLink[]>();

  register(): Disposable {
    return Disposable.from(
      registerCommand(GO_TO_TURN, (live: Uri, line: number) => goToLine(live, line)),
      languages.registerDefinitionProvider(
        { scheme: VIEW_SCHEME },
        {
          provideDefinition: ({ uri }, { line }) => {
            const [live, link] = [sourceOf(uri), this.of(uri).find((each) => each.line === line)];
            return live && link && new Location(live, new Position(link.target, 0));
          },
        },
      ),
    );
  }

  set(view: Uri, links: TurnLink[]): void {
    this.byView.set(view.toString(), links);
  }

  lenses(view: Uri): CodeLens[] {
    const live = sourceOf(view);
    return this.of(view).map(
      ({ line, label, target }) =>
        new CodeLens(new Range(line, 0, line, 0), {
          title: `Go to ${inert(label)}`,
          command: GO_TO_TURN,
          arguments: [live, target],
        }),
    );
  }

  private of(view: Uri): TurnLink[] {
    return this.byView.get(view.toString()) ?? [];
  }
}
