"""The one name that a conversation has in rows, tabs, terminals and messages."""

import re

_WIDTH = 26
_WIDEST_TAIL = 15
_SENTENCE_END = re.compile(r"(?<=[.!?]) ")


def conversation_name(prompt: str, short_id: str) -> str:
    """`prompt` is an excerpt of the first one. The ID tells equal prompts apart."""
    return f"{_gist(prompt) or 'No prompt yet'} ({short_id})"


def _gist(prompt: str) -> str:
    """Prompts tend to open alike, so a long sentence keeps its last words too."""
    sentence = _SENTENCE_END.split(prompt)[0]
    text = (sentence if len(sentence) > _WIDTH // 2 else prompt).rstrip(".")
    if len(text) <= _WIDTH:
        return text
    tail = "" if text.endswith("…") else text[-_WIDEST_TAIL - 1 :].partition(" ")[2]
    head = text[: _WIDTH - len(tail)]
    return f"{head.rpartition(' ')[0] or head[:-1]}…{tail}"
