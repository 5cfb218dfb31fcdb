"""An invented conversation of three tasks, as each kind of session holds it."""

from ctxls.engine import Session
from support.messages import assistant, long_output, said, user

KINDS = {
    "text": {"document": "text"},
    "structured": {"document": "structured"},
    "native": {"dialect": "pi"},
}
REMINDER = "<system-reminder>\nThe plan is empty.\nDo not mention it.\n</system-reminder>"
SOURCE = 'def top(heights):\n    """In metres."""\n    return 3.5\n'


def tool_use(call_id, name, output, **arguments):
    call = {"type": "toolCall", "id": call_id, "name": name, "arguments": arguments}
    result = said("toolResult", output) | {"toolCallId": call_id, "toolName": name}
    return [{"role": "assistant", "content": [call]}, result]


def three_tasks():
    """Their prompts are turns 2, 6 and 15."""
    return [
        user("<environment_context>\n<cwd>/srv/tides</cwd>\n</environment_context>"),
        user(f"{REMINDER}\nWhy is the chart cut off?"),
        *tool_use("c1", "read", long_output("chart"), path="tides/chart.py"),
        assistant("The axis is too short."),
        user("Mend the axis."),
        *tool_use("c2", "write", "Written.", path="tides/axis.py", content=SOURCE),
        *tool_use("c3", "edit", "Edited.", path="tides/chart.py", oldText="3.5", newText="top()"),
        user(REMINDER),
        *tool_use("c4", "bash", long_output("pytest"), command="pytest -q"),
        assistant("All pass."),
        user("Now the legend."),
    ]


class Talk:
    def __init__(self, directory, kind):
        self.history = three_tasks()
        self.session = Session.create(directory, messages=self.history, **KINDS[kind])
        self.path = self.session.path
        self.request()

    def request(self, *new):
        self.history += new
        if self.session.dialect:
            return self.session.sync(self.history).messages
        if new:
            self.session.append(*new)
        return self.session.next_request().messages
