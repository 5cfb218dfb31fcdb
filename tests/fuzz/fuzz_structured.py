"""Edits a published `CONTEXT.json` at random."""

import sys

import atheris

with atheris.instrument_imports(include=["ctxls"]):
    from documents import exercise

    from ctxls.core.facts import Facts
    from ctxls.formats.structured import STRUCTURED, render

NOTE = '{"kind": "note", "id": "new:a", "text": "Go on."}'
CALL = {"type": "toolCall", "id": "c", "name": "bash", "arguments": {"kind": "note"}}
UNITS = [
    [{"role": "user", "content": "Look."}],
    [
        {"role": "assistant", "content": [CALL]},
        {"role": "toolResult", "toolCallId": "c", "toolName": "bash", "content": []},
    ],
    [{"role": "user", "content": "Again."}],
]
PUBLISHED = render.publish(UNITS, "11111111-1111-4111-8111-111111111111", 1)
FRAGMENTS = [
    *'"{}[],:\\\n\r\ufeff\u201c',
    *("", "null", "1e999", "//", "/*", "\\ud800", '"id": "u1",', '"units": [', '"revision": 2,'),
    *(NOTE, NOTE + ",", "," + NOTE),
]


def run(data):
    data = atheris.FuzzedDataProvider(data)
    facts = Facts(STRUCTURED.parse(PUBLISHED), data.ConsumeBool(), {1: len(UNITS)})
    exercise(STRUCTURED, facts, FRAGMENTS, data)


if __name__ == "__main__":
    atheris.Setup(sys.argv, run)
    atheris.Fuzz()
