"""Edits a published `context.txt` at random."""

import sys

import atheris

with atheris.instrument_imports(include=["ctxls"]):
    from documents import exercise

    from ctxls.core.facts import Facts, StoredImage
    from ctxls.formats.text import TEXT

REAL = "0123456789abcdef" * 4
PUBLISHED = f"""\
[[CTX_TURN 1 role=user]]
Look.
[[CTX_IMAGE {REAL}]]

[[CTX_TURN 2 role=assistant]]
bash {{}}

[[CTX_TURN 3 role=tool]]
\\[[CTX_TURN 1 role=user]]
\\[[CTX_IMAGE {REAL}]]
10%\r100%

[[CTX_TURN 4 role=user]]
Go on.
"""
FRAGMENTS = [
    *("", " ", "\n", "\r", "\r\n", "\\", "[", "]", "\ufeff", "\u2028", "<<<<<<< a\n"),
    *("[[CTX_TURN ", "[[CTX_IMAGE ", "[[ctx_image ", " role=", "]]", "system"),
    *("\n[[CTX_TURN 3 role=tool]]\n", "[[CTX_TURN 5 role=user]]", f"[[CTX_IMAGE {REAL}]]"),
]


def run(data):
    data = atheris.FuzzedDataProvider(data)
    images = {REAL: StoredImage("image/png", 0, "message 1", bytes)} if data.ConsumeBool() else {}
    facts = Facts(TEXT.parse(PUBLISHED), images=images, images_are_complete=data.ConsumeBool())
    exercise(TEXT, facts, FRAGMENTS, data)


if __name__ == "__main__":
    atheris.Setup(sys.argv, run)
    atheris.Fuzz()
