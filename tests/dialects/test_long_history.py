"""A long coding conversation, synced message by message, with an edit at every fiftieth."""

import json
import re

import pytest

from ctxls.engine import Session
from support.files import publish, read
from support.messages import REAL_LOG, coding_conversation

RESULT_LINE = re.compile(r"^\[\[CTX_RESULT (\S+?)( error)?\]\]\n", re.MULTILINE)


def conversation():
    if not REAL_LOG.exists():
        return coding_conversation(400_000)
    rows = map(json.loads, REAL_LOG.read_text("utf-8").splitlines())
    return [row["message"] for row in rows if row["type"] == "message"]


@pytest.mark.slow
def test_every_untouched_message_stays_equal(tmp_path):
    session, history, edited = Session.create(tmp_path, dialect="pi"), conversation(), {}
    for length in range(1, len(history) + 1):
        # This model does not bind its thinking, so no edit drops any.
        sent = session.sync(history[:length], model="claude-sonnet-4-5").messages
        assert len(sent) == length
        for given, message in zip(history, sent, strict=False):
            remark = edited.get(given.get("toolCallId"))
            if remark:
                assert message["content"][0]["text"].startswith(remark)
                assert message | {"content": None} == given | {"content": None}
            else:
                assert message is given
        if length % 50 == 0:
            text = read(session.path)
            *_, line = (each for each in RESULT_LINE.finditer(text) if each[1] not in edited)
            edited[line[1]] = f"Checked at {length}.\n"
            publish(session.path, text[: line.end()] + edited[line[1]] + text[line.end() :])
        if length % 400 == 0:
            session = Session.open(tmp_path)
    assert len(edited) == len(history) // 50
