"""One conversation in each kind of session, and short ways to change its file."""

from ctxls.core.format import PlainMessage
from ctxls.engine import Session
from ctxls.workspace.guarded_save import save
from ctxls.workspace.live_file import LiveFile
from support.files import read
from support.messages import exchange, said

KINDS = ["text", "structured", "native"]


class Agent:
    """The person and the model speak in turn. `call:NAME` stands for a tool exchange."""

    def __init__(self, directory, kind, *words):
        options = {
            "text": {},
            "structured": {"document": "structured", "on_invalid": "fallback"},
            "native": {"dialect": "anthropic"},
        }
        self.session = Session.create(directory, **options[kind])
        self.kind, self.path, self.history, self._count = kind, self.session.path, [], 0
        self.say(*words)

    def say(self, *words):
        """Returns the revision of the request that follows."""
        new = [message for word in words for message in self._messages(word)]
        self.history += new
        if self.kind == "native":
            self.request = self.session.sync(self.history)
        else:
            self.session.append(*new)
            self.request = self.session.next_request()
        return self.request.revision

    def _messages(self, word):
        if not word.startswith("call:"):
            self._count += 1
            return [said("user" if self._count % 2 else "assistant", word)]
        name = word.removeprefix("call:")
        if self.kind != "native":
            return exchange(name, f"output of {name}")
        call = {"type": "tool_use", "id": name, "name": "bash", "input": {"command": "make"}}
        result = {"type": "tool_result", "tool_use_id": name, "content": f"output of {name}"}
        return [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]


def words_in(path):
    """The last text of each turn or unit."""
    live = LiveFile(path)
    snapshot = live.snapshot(live.inspect())
    messages = (snapshot.message_at(index) for index, _ in snapshot.document.entries())
    return [message.texts[-1].strip() if message.texts else "" for message in messages]


class Draft:
    """Positions count the turns or units from 0."""

    def __init__(self, path):
        self.live = LiveFile(path)
        self.base = self.document = self.live.parse(read(path))
        self._format, self._first = self.live.format, self.live.format.tracker.first_block

    def _edited(self, edit, *arguments):
        self.document = self.document.with_edits(edit(self.document, *arguments))
        return self

    def reword(self, position, text):
        part = self.document.blocks[self._first + position].entry.parts[-1]
        return self._edited(self._format.replace_part, self._first + position, part, text)

    def delete(self, *positions):
        return self._edited(self._format.delete, [self._first + each for each in positions])

    def note(self, before, text):
        return self._edited(
            self._format.insert, self._first + before, PlainMessage("user", (text,))
        )

    def save(self, **options):
        result = save(self.live, self.base, self.document, **options)
        if result.succeeded:
            self.base = self.document
        return result
