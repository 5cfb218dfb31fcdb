"""Stores each message of a run once, however often the run's history is looked at.

The framework and other capabilities copy and drop messages, so neither identity nor position
tells which are new. A timestamp survives both.
"""

import threading
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator

from pydantic_ai.messages import ModelMessage, ModelResponse

from ctxls.dialects.pydantic_ai import to_pi
from ctxls.dialects.pydantic_ai.conventions import FROM_SESSION
from ctxls.dialects.pydantic_ai.to_pi import ConversationPart
from ctxls.engine.session import Session


class Recorder:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._seen: Counter[Hashable] = Counter()
        self._mutex = threading.Lock()

    def skip(self, history: Iterable[ModelMessage]) -> None:
        self._take_new(history)

    def record(self, history: Iterable[ModelMessage]) -> None:
        with self._mutex:
            messages = [
                to_pi.from_response(each)
                if isinstance(each, ModelResponse)
                else to_pi.from_request_part(each)
                for each in self._take_new(history)
            ]
            if messages:
                self._session.append(*messages)

    def _take_new(self, history: Iterable[ModelMessage]) -> list[ModelResponse | ConversationPart]:
        counts: Counter[Hashable] = Counter()
        new = []
        for each in _conversation(history):
            key = (isinstance(each, ModelResponse), each.timestamp)
            counts[key] += 1
            if counts[key] > self._seen[key] and each.timestamp != FROM_SESSION:
                new.append(each)
        self._seen |= counts
        return new


def _conversation(history: Iterable[ModelMessage]) -> Iterator[ModelResponse | ConversationPart]:
    for message in history:
        if isinstance(message, ModelResponse):
            yield message
        else:
            yield from (part for part in message.parts if isinstance(part, ConversationPart))
