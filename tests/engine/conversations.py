"""Sessions, messages and edits that the engine's tests share."""

import json

import pytest

from ctxls.dialects.pi_messages import blocks_of_type, texts_of
from ctxls.engine import Session
from support.files import publish, read
from support.messages import REAL_LOG, assistant, coding_conversation, said, user

DOCUMENTS = ("text", "structured")
each_document = pytest.mark.parametrize("document", DOCUMENTS)


def started(directory, *messages, **options):
    """A session that has made its first request."""
    session = Session.create(directory, messages=messages, **options)
    session.next_request()
    return session


def call(call_id, name="bash", **arguments):
    return {"type": "toolCall", "id": call_id, "name": name, "arguments": arguments}


def calling(*blocks, **fields):
    return {"role": "assistant", "content": list(blocks), **fields}


def result(call_id, text, name="bash", **fields):
    return said("toolResult", text) | {"toolCallId": call_id, "toolName": name, **fields}


def failed(text):
    return assistant(text) | {"stopReason": "error"}


def texts(messages):
    return [text for message in messages for text in texts_of(message)]


def sent(session):
    return texts(session.next_request().messages)


def reword(session, old, new):
    text = read(session.path)
    assert old in text
    publish(session.path, text.replace(old, new))


def published(session):
    return json.loads(read(session.path))


def rewrite(session, change):
    value = published(session)
    change(value)
    publish(session.path, json.dumps(value))


def spoil(session):
    """Makes a file of either kind invalid, and returns what it held."""
    text = read(session.path)
    publish(session.path, text + f"\n[[CTX_IMAGE {'0' * 64}]]\n")
    return text


def proposal(session, *operations):
    return {"generation": published(session)["generation"], "operations": list(operations)}


def note(text):
    return {"op": "note", "id": "new:n", "text": text, "before": None}


def edit_exchange(session, call_id, arguments, *more_blocks):
    """Runs the tool as a host does: store the call, run it, store its result."""
    session.append(calling(*more_blocks, call(call_id, "context_edit", **arguments)))
    proposed = session.context_edit(arguments)
    session.append(result(call_id, proposed.text, "context_edit", isError=not proposed.staged))
    return proposed


def assert_results_follow_calls(messages):
    unanswered = []
    for message in messages:
        if message["role"] == "toolResult":
            assert message["toolCallId"] in unanswered
            unanswered.remove(message["toolCallId"])
        unanswered += [block["id"] for block in blocks_of_type(message, "toolCall")]


def long_conversation():
    """The real log where it is present, and else one of about its size with the same oddities."""
    if REAL_LOG.exists():
        rows = map(json.loads, REAL_LOG.read_bytes().splitlines())
        return [row["message"] for row in rows if row["type"] == "message"]
    interrupted = [calling(call("lost"), stopReason="aborted"), calling(stopReason="aborted")]
    return [user("Begin."), *interrupted, *coding_conversation(950_000)]
