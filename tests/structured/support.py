"""The recorded cases, and small conversations to build documents from."""

import json
from pathlib import Path

import pytest

from ctxls.core.facts import Facts
from ctxls.formats.structured import STRUCTURED, publication, render

CASES = Path(__file__).parent.parent / "cases"
FIRST = "11111111-1111-4111-8111-111111111111"
SECOND = "22222222-2222-4222-8222-222222222222"

parse = STRUCTURED.parse


def _load(name):
    return [json.loads(line) for line in (CASES / name).read_bytes().splitlines()]


DOCUMENTS = _load("documents.jsonl")
PROPOSALS = _load("proposals.jsonl")
ALL_ROLES = (CASES / "published-all-roles.json").read_bytes().decode()


def each_case(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case["name"])


def facts_of(*published, **more):
    documents = [parse(text) for text in published]
    headers = [publication.header_of(document) for document in documents]
    counts = {
        header.revision: header.unit_count
        for header in headers
        if header.generation == headers[-1].generation
    }
    return Facts(accepted=documents[-1], unit_counts=counts, **more)


def said(role, text):
    return [{"role": role, "content": [{"type": "text", "text": text}]}]


def user(text):
    return said("user", text)


def assistant(text):
    return said("assistant", text)


def custom(text):
    return [{"role": "custom", "customType": "note", "content": text}]


def exchange(call_id, output, arguments=None):
    call = {"type": "toolCall", "id": call_id, "name": "bash", "arguments": arguments or {}}
    result = {**said("toolResult", output)[0], "toolCallId": call_id, "toolName": "bash"}
    return [{"role": "assistant", "content": [call]}, result]


def publish(*units, generation=FIRST, revision=1):
    return render.publish(units, generation, revision)


def rewritten(text, change):
    """The document after `change` has had its way with the decoded value."""
    value = json.loads(text)
    change(value)
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


def without(text, *positions):
    def drop(value):
        value["units"] = [unit for at, unit in enumerate(value["units"]) if at not in positions]

    return rewritten(text, drop)


def with_note(text, position, words, note_id="new:a"):
    note = {"kind": "note", "id": note_id, "text": words}
    return rewritten(text, lambda value: value["units"].insert(position, note))


def texts_of(document):
    return [text for message in STRUCTURED.read(document, Facts()) for text in message.texts]


def check(text, facts):
    return STRUCTURED.check(parse(text), facts)


def rules_of(report):
    return [finding.rule for finding in report.findings]
