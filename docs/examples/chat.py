"""Chats with a model of your choice, which can read this folder's files and edit its own context.

    python docs/examples/chat.py MODEL DIR [--document structured] [--window TOKENS]

MODEL is any name that pydantic-ai knows; `test` needs no key. Each line of input is a prompt.
Run it again with the same DIR to resume.
"""

import argparse
import sys
from pathlib import Path

from pydantic_ai import Agent
from pydantic_ai.exceptions import ToolFailed

from ctxls.engine import InvalidContextError, OverBudgetError, Session
from ctxls.engine.pydantic_ai import EditableContext


def make_agent(model: str, session: Session) -> Agent[None, str]:
    agent = Agent(model, capabilities=[EditableContext(session)])

    @agent.tool_plain
    def read_file(path: str) -> str:
        """Returns the text of your context file, or of a file under the working directory."""
        file = Path(path).resolve()
        if file != session.path and not file.is_relative_to(Path.cwd()):
            raise ToolFailed("That file is outside the working directory.")
        try:
            return file.read_text("utf-8", "replace")
        except OSError as error:
            raise ToolFailed(str(error)) from error

    # A structured session brings its own tool, `context_edit`.
    if not session.tools:

        @agent.tool_plain
        def rewrite_context(text: str) -> str:
            """Replaces your whole context file with this text."""
            draft = session.path.with_name("draft")
            draft.touch(0o600)
            draft.write_text(text, "utf-8")
            draft.replace(session.path)
            return "The context file was replaced."

    return agent


def main() -> None:
    parser = argparse.ArgumentParser(description="Chat with a model whose context can be edited.")
    parser.add_argument("model")
    parser.add_argument("directory")
    parser.add_argument("--document", choices=["text", "structured"], default="text")
    parser.add_argument("--window", type=int)
    options = parser.parse_args()

    session = Session.create(
        options.directory, document=options.document, window=options.window, exist_ok=True
    )
    agent = make_agent(options.model, session)
    print(f"Edit the context at any time: {session.path}", file=sys.stderr)
    for prompt in filter(None, map(str.strip, sys.stdin)):
        try:
            print(agent.run_sync(prompt).output, flush=True)
        except (InvalidContextError, OverBudgetError) as error:
            print(f"Your prompt is stored. {error}", file=sys.stderr)


if __name__ == "__main__":
    main()
