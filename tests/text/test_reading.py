import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxls.analysis.checker import check
from ctxls.core.encoding import decode
from ctxls.core.format import PlainMessage
from ctxls.core.lines import with_lf
from ctxls.core.spans import Edit, apply_edits
from ctxls.dialects.pi_messages import image_id
from ctxls.formats.text import syntax
from ctxls.formats.text.renderer import with_messages
from ctxls.hosts.agent_log import AgentLog
from text.support import (
    AWKWARD_TEXTS,
    CHART,
    PHOTO,
    PUBLISHED,
    awkward_text,
    chances,
    parse,
    reading,
    snapshot,
    turns,
)

RECORDED = (Path(__file__).parent.parent / "cases" / "turns.jsonl").read_bytes().splitlines()


@pytest.mark.parametrize("case", list(map(json.loads, RECORDED)), ids=lambda case: case["name"])
def test_recorded_case(case):
    read = reading(parse(case["text"]))
    assert [{"role": each.role, "texts": list(each.texts)} for each in read] == case["messages"]


def test_an_image_parts_the_texts_around_it():
    text = f"a\n[[CTX_IMAGE {CHART}]] \nb\n\\\\[[CTX_IMAGE {PHOTO}]]\n"
    texts = ("a", f"b\n\\[[CTX_IMAGE {PHOTO}]]")
    assert reading(parse(text)) == [PlainMessage("user", texts, (CHART,))]


def test_a_number_may_have_any_length():
    document = parse(f"[[CTX_TURN {'9' * 5000} role=assistant]]\nHi.")
    assert (reading(document), document.next_number) == ([PlainMessage("assistant", ("Hi.",))], 1)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_one_error(encoding):
    text = decode(turns("user: café", "asistant: thé").encode(encoding))
    (finding,) = check(snapshot(text, None)).findings
    assert finding.rule == "invalid-encoding"
    assert ("UTF-16" in finding.message) == (encoding == "utf-16")


def test_messages_are_rendered_as_turns():
    picture = {"type": "image", "data": "AAEC", "mimeType": "image/png"}
    call = {"type": "toolCall", "id": "c", "name": "see", "arguments": {"path": "é"}}
    messages = [
        {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm."}, call]},
        {"role": "toolResult", "toolCallId": "c", "toolName": "see", "content": [picture]},
        {"role": "bashExecution", "command": "ls", "output": "a"},
    ]
    assert with_messages(parse(""), messages).text == turns(
        'assistant: Hm.\nsee {"path": "é"}',
        f"tool: [[CTX_IMAGE {image_id(picture)}]]",
        "user: $ ls\na",
    )


@given(st.lists(AWKWARD_TEXTS.filter(str.strip), max_size=3))
def test_any_text_comes_back_from_rendering(texts):
    said = list(zip(["user", "assistant", "user"], texts, strict=False))
    rendered = with_messages(parse(""), [{"role": role, "content": text} for role, text in said])
    assert reading(parse(rendered.text)) == [
        PlainMessage(role, (with_lf(text).strip(),)) for role, text in said
    ]


def logged_lines(messages, log):
    log.write_text("".join(json.dumps({"type": "message", "message": m}) + "\n" for m in messages))
    return {line for each in AgentLog(log).refresh().conversation for line in each.marker_lines}


@pytest.mark.parametrize("escapes_headers", [True, False])
def test_a_published_file_has_no_finding_whatever_it_quotes(escapes_headers, tmp_path):
    result = {"role": "toolResult", "toolCallId": "c", "toolName": "cat"}
    for chance in chances(250):
        outputs = [awkward_text(chance).replace("\\", "\\" * escapes_headers) for _ in range(3)]
        messages = [{"role": "assistant", "content": "Reading."}]
        messages += [result | {"content": output} for output in outputs]
        logged = logged_lines(messages, tmp_path / "log.jsonl")
        text = with_messages(parse(""), messages).text
        text = text if escapes_headers else text.replace("\\[[CTX_TURN", "[[CTX_TURN")

        assert check(snapshot(text, None, logged=logged)).findings == (), text
        assert check(snapshot(text, text)).findings == (), text
        edited = text.replace("Reading.", "Read.") + "More.\n"
        assert check(snapshot(edited, text)).findings == (), text


def test_edits_give_what_a_fresh_parse_gives():
    for chance in chances(120):
        text = chance.choice([PUBLISHED, PUBLISHED.replace("\n", "\r\n"), ""])
        edited = snapshot(text)
        for _ in range(6):
            near = chance.choice(edited.document.starts) + chance.choice([-2, -1, 0, 0, 1, 24, 30])
            start = min(max(near, 0), len(text))
            end = min(start + chance.choice([0, 1, 2, 60]), len(text))
            edit = Edit(start, end, awkward_text(chance, 3))
            text, edited = apply_edits(text, [edit]), edited.of(edited.document.edited(edit))
            fresh = snapshot(text)
            assert edited.document.texts() == fresh.document.texts()
            assert check(edited) == check(fresh)


def test_an_edit_keeps_every_other_block():
    document = parse(PUBLISHED)
    offset = PUBLISHED.index("end of notes")
    edited = document.edited(Edit(offset, offset, syntax.header_line(8, "user")))
    kept = [new is old for new, old in zip(edited.blocks, document.blocks, strict=True)]
    assert kept == [True, True, False, True, True]
