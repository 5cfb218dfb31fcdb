"""A conversation in memory, with no file and no ledger.

dialogue = Dialogue(user("The sky is green."), assistant("Is it?"), user("Yes."))
dialogue.replace("green", "blue")
assert dialogue.request(user("<q>The sky is green.</q>"), ...) == [["<q>The sky is blue.</q>"], ...]
"""

from ctxls.conversation.arrival import read_messages, receive
from ctxls.conversation.followed_edits import followed_edits
from ctxls.conversation.pieces import Piece, PieceKind, Spelling
from ctxls.conversation.state import Conversation
from ctxls.core.parts import Text
from ctxls.dialects.table import DIALECTS


def said(role, *blocks):
    content = [{"type": "text", "text": each} if isinstance(each, str) else each for each in blocks]
    return {"role": role, "content": content}


def user(*blocks):
    return said("user", *blocks)


def assistant(*blocks):
    return said("assistant", *blocks)


def system(*blocks):
    return said("system", *blocks)


def call(name, **arguments):
    return {"type": "tool_use", "id": f"toolu_{name:0>12}", "name": "bash", "input": arguments}


def result(name, text):
    return {"type": "tool_result", "tool_use_id": f"toolu_{name:0>12}", "content": text}


def reminder(text):
    return f"<system-reminder>\n{text}\n</system-reminder>"


class Dialogue:
    def __init__(self, *history, dialect="anthropic"):
        self.state = Conversation(DIALECTS[dialect], b"key", lambda image: None)
        self.take(*history)

    def take(self, *history, is_side_request=False):
        before = self.state
        arrival = receive(before, read_messages(before, history), before.next_id)
        edits = followed_edits(before, arrival, is_side_request=is_side_request)
        before.links.add(arrival.links)
        self.state = before.changed(history=arrival.history, edits=edits, next_id=arrival.next_id)
        return self.state

    def request(self, *history, **options):
        """The texts of each segment that goes out. The request must not be stopped."""
        assert not self.take(*history, **options).unplaced
        return self.texts

    @property
    def messages(self):
        own = self.state.history.messages
        return [(own[each] if isinstance(each, int) else each).wire for each in self.state.messages]

    @property
    def texts(self):
        segments = (each for wire in self.messages for each in self.state.dialect.decode(wire))
        return [[part.text for part in each.parts if isinstance(part, Text)] for each in segments]

    def rewrite(self, index, change, role=None):
        """`change` gives each piece of that turn its new form, or None to delete it."""
        view = list(self.state.view)
        item = view[index]
        pieces = tuple(filter(None, map(change, item.spelling.pieces)))
        view[index] = self.state.item_for(item.id, Spelling(role or item.spelling.role, pieces))
        self.state = self.state.with_turns(view)

    def replace(self, old, new):
        """In the first turn that has it. A text that becomes empty is deleted."""
        index = next(i for i, item in enumerate(self.state.view) if _holds(item, old))

        def change(piece):
            text = piece.text.replace(old, new)
            return piece._replace(text=text) if text or not piece.text else None

        self.rewrite(index, change)

    def delete(self, *indexes):
        view = self.state.view
        self.state = self.state.with_turns([v for i, v in enumerate(view) if i not in indexes])

    def note(self, index, text):
        view, spelling = self.state.view, Spelling("user", (Piece(PieceKind.TEXT, text=text),))
        note = self.state.item_for(self.state.next_id, spelling)
        self.state = self.state.with_turns([*view[:index], note, *view[index:]])


def _holds(item, text):
    return any(text in piece.text for piece in item.spelling.pieces)
