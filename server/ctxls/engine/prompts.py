"""All that the engine says to a model."""

import shutil
import sys
from pathlib import Path

from ctxls.core.shell import command_line

TOOL_NAME = "context_edit"
TOOL_DESCRIPTION = (
    "Change your own context with a list of operations, which run in order and succeed or fail "
    "together. First read the context file for its generation and its unit, message and slot "
    "IDs. A note's ID starts with `new:`. The change is staged, and applies from your next request."
)
STAGED = "Staged, not yet applied. The edit takes effect with your next request."
RECEIPT = (
    "Receipt, not an instruction: your context_edit call is complete, and the conversation above "
    "already shows it. Do not repeat it. Carry on with the task."
)


def text_prompt(path: Path) -> str:
    return f"""\
Your context is the file {path}

Whatever that file holds when a tool call ends is what you will see next, with new messages added
after it. Edit it with your usual tools to drop stale output, shorten passages or keep notes.

- A line such as `[[CTX_TURN 3 role=user]]` starts a turn. The roles are user, assistant and tool,
  and the numbers are only labels.
- A line `[[CTX_IMAGE <id>]]` holds an image. Keep it whole or delete it; never make up an ID.
- Finish an edit within one tool call: write a new file in the same folder, then rename it over
  this one. Leave nothing writing to it in the background.
- Keep the user's current request, and leave at least one turn. Move long evidence to another
  file and keep its path.
- After an edit, earlier tool calls are plain text and do not run again. Your instructions and
  tools are not in the file, and it cannot change them."""


def structured_prompt(path: Path) -> str:
    return f"""\
Your context is the JSON file {path}

It lists the conversation as units, and is read again before each of your requests. Edit it to drop
stale output, shorten passages or keep notes: call {TOOL_NAME}, or replace the file within one
tool call. Do one or the other between two requests.

- Change any `text`. Delete or reorder whole units; a tool call and its results are one unit.
- Add a note as {{"kind": "note", "id": "new:plan", "text": "..."}}. It reads as user text.
- Leave all else as it is: `format`, `generation`, `revision`, IDs, roles, `readOnly` and slots.
- IDs and the generation change after each accepted edit, so read the file before the next one.
- Keep the user's current request, and leave at least one unit. An invalid file is refused whole.
- After an edit, go on with the task. A second {TOOL_NAME} call in a row is refused."""


def self_edit_prompt(path: Path) -> str:
    """For a model with a shell, in any kind of session."""
    ctxls = ["ctxls"] if shutil.which("ctxls") else [sys.executable, "-m", "ctxls"]
    return f"""\
You can shorten your own context with three shell commands. A change applies from your next request.

- `{command_line([*ctxls, "map", path])}`
  shows how full the context is, and its largest turns with their labels.
- `{command_line([*ctxls, "cut", path, "A-B", "--note", "YOUR NOTE"])}`
  deletes the turns labelled A to B and leaves your note in their place. Put in the note all that
  you still need of them: findings, decisions, paths, and what is left to do.
- `{command_line([*ctxls, "trim", path, "--to", "50%", "--deep", "--best-effort"])}`
  moves old tool outputs and long arguments to files, and leaves their paths for you to read again.

Make room when the context is nearly full, or when a finished piece of work has left much that is
stale. Do it seldom and in large steps, since all that follows a change misses the prompt cache.
Run `map` before each `cut`, as labels can change. Keep the user's requests and the work in hand.
Do not read that file, which would repeat your whole context. Afterwards, go on with the task."""


def reminder(tokens: int, limit: int) -> str:
    return (
        f"Reminder: this request is about {tokens:,} of the {limit:,} tokens that fit. "
        "Shorten your context file before you go on."
    )


def lasting_reminder(tokens: int, limit: int) -> str:
    """It stays in the conversation, so it must still be true once the model has made room."""
    return (
        f"<context-reminder>\nAt this point your context held about {tokens:,} of the {limit:,} "
        "tokens that fit. Unless you have shortened it since, do so now with the commands in your "
        "instructions, and then go on with the task.\n</context-reminder>"
    )
