"""Any run of edits leaves the server with what a fresh open would give it."""

import random

import pytest

from support.editor import running_editor

pytestmark = pytest.mark.slow

PIECES = [
    *("😀", "é", "\f", "\u2028", "\x85", "\r\n", "\n", "\r", " ", "word", "\\", "]", '"', ","),
    *("\n[[CTX_TURN 1 role=user]]\n", "[[CTX_TURN 2 role=sistem]]", "\n[[CTX_IMAGE 😀]]\n"),
    "😀 ghp_" + "a1B2c3D4e5F6" * 3,
]
STARTS = {
    "clm-context": "[[CTX_TURN 1 role=user]]\r\n😀\r\n",
    "clm-context-json": '{"format": "😀", "units": [\r\n{"kind": "note", "id": "😀"}]}',
}


def a_place(generator, text):
    offset = generator.randint(0, len(text))
    return offset - (text[offset - 1 : offset + 1] == "\r\n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
async def test_incremental_edits_equal_a_fresh_open(encoding):
    generator, secrets = random.Random(encoding), 0
    async with running_editor(encoding=encoding) as editor:
        assert editor.encoding == encoding
        for run in range(20):
            language = generator.choice(sorted(STARTS))
            tab = editor.open(uri=f"untitled:{run}", text=STARTS[language], language=language)
            for _ in range(12):
                start = a_place(generator, tab.text)
                end = max(start, min(a_place(generator, tab.text), start + 5 * (run % 2)))
                end += tab.text[end - 1 : end + 1] == "\r\n"
                new = "".join(generator.choices(PIECES, k=generator.randrange(4)))
                tab.apply([{"range": tab.range(start, end), "newText": new}])
                fresh = editor.open(uri="untitled:fresh", text=tab.text, language=language)
                found = await tab.diagnostics()
                assert found == await fresh.diagnostics(), repr(tab.text)
                fresh.close()
                for secret in (each for each in found if each["code"] == "secret"):
                    assert tab.text_in(secret["range"]).startswith("ghp_a1B2")
                    secrets += 1
    assert secrets
