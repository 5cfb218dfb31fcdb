import hashlib
import json

import pytest

from ctxls.hosts.agent_log import AgentLog, LogError

HEADER = {"type": "session", "version": 3, "id": "s"}
PICTURE = {"type": "image", "data": "AAEC", "mimeType": "image/png"}


def row(name, parent, role="user", content=None, **more):
    message = {"role": role, "content": name if content is None else content, **more}
    return {"type": "message", "id": name, "parentId": parent, "message": message}


def lines(*rows):
    return "".join(json.dumps(each) + "\n" for each in rows).encode()


LINEAR = lines(HEADER, row("a", None), row("b", "a"), row("c", "b"))


@pytest.fixture
def log(tmp_path):
    return AgentLog(tmp_path / "log.jsonl")


def read(log, data):
    log.path.write_bytes(data)
    log.refresh()
    return [message["content"] for message in log.messages()]


@pytest.mark.parametrize(
    "data",
    [
        LINEAR,
        LINEAR.rstrip(),
        b"\xef\xbb\xbf" + LINEAR,
        LINEAR.replace(b"\n", b"\r\n"),
        LINEAR.replace(b"\n", b"\n\n"),
    ],
    ids=["plain", "no-last-line-end", "bom", "crlf", "blank-lines"],
)
def test_a_log_reads_alike_however_it_arrives(log, data):
    for length in range(0, len(data), 3):
        contents = read(log, data[:length])
        assert contents == ["a", "b", "c"][: len(contents)]
    assert read(log, data) == ["a", "b", "c"]
    assert (log.contents.header, log.contents.broken_lines) == (HEADER, [])


def test_only_what_was_added_is_read(log):
    read(log, LINEAR)
    first = log.contents.conversation[0]
    assert read(log, LINEAR + lines(row("d", "c"))) == ["a", "b", "c", "d"]
    assert log.contents.conversation[0] is first


@pytest.mark.parametrize("names", ["x", "xyz", "wxyz"])
def test_a_rewritten_log_is_read_anew(log, names):
    read(log, LINEAR)
    assert read(log, lines(HEADER, *map(row, names, [None, *names]))) == list(names)


def test_the_conversation_is_the_path_to_the_last_row(log):
    read(log, LINEAR)
    branched = LINEAR + lines(row("d", "a"))
    assert read(log, branched) == ["a", "d"]
    assert log.contents.size == sum(logged.size for logged in log.contents.conversation)
    assert read(log, branched + lines(row("e", "c"))) == ["a", "b", "c", "e"]


def test_a_cycle_ends(log):
    assert read(log, lines(HEADER, row("a", "b"), row("b", "a"))) == ["a", "b"]


def test_an_old_log_is_linear(log):
    rows = [{"type": "message", "message": row(name, None)["message"]} for name in "abc"]
    assert read(log, lines({"type": "session", "id": "s"}, *rows)) == ["a", "b", "c"]


def test_unknown_rows_and_roles_are_skipped_but_keep_the_path(log):
    change = {"type": "model_change", "id": "m", "parentId": "a", "modelId": "any"}
    data = lines(HEADER, row("a", None), change, row("b", "m", "oracle"), row("c", "b"), {"x": 1})
    assert (read(log, data), log.contents.broken_lines) == (["a", "c"], [])


def test_broken_lines_are_counted(log):
    data = LINEAR + b"\xff{\n[]\n" + lines(row("d", "c", content=7), row("e", "d"))
    assert (read(log, data), log.contents.broken_lines) == (["a", "b", "c", "e"], [5, 6, 7])


def test_half_a_surrogate_pair_is_no_broken_line(log):
    assert read(log, lines(HEADER, row("a", None, content="cut \ud83c"))) == ["cut \ud83c"]


def test_an_image_is_known_by_both_digests_even_off_the_path(log):
    read(log, lines(HEADER, row("a", None, content=[PICTURE]), row("b", None)))
    image = log.contents.images_by_bytes[hashlib.sha256(b"\0\1\2").hexdigest()]
    assert log.contents.images_by_base64 == {hashlib.sha256(b"AAEC").hexdigest(): image}
    assert image.load() == b"\0\1\2"
    log.path.write_bytes(LINEAR)
    with pytest.raises(LogError, match="rewritten"):
        image.load()


def test_tool_arguments_are_no_evidence_for_a_line(log):
    call = {"type": "toolCall", "id": "c", "name": "edit", "arguments": {"to": "[[CTX_TURN 2]]"}}
    content = [{"type": "text", "text": "see\n <<<<<<< HEAD"}, call]
    read(log, lines(HEADER, row("a", None, "assistant", content)))
    assert log.contents.conversation[0].marker_lines == {"<<<<<<< HEAD", "\\<<<<<<< HEAD"}


@pytest.mark.parametrize("ignored", [0, 10**400], ids=["zero", "absurd"])
def test_usage_calibrates_unless_it_cannot_be_true(log, ignored):
    counted = row("a", None, "assistant", usage={"input": 5, "cacheRead": 900, "cacheWrite": 95})
    read(log, lines(HEADER, counted, row("b", "a", "assistant", usage={"input": ignored})))
    assert log.contents.calibration.overhead == 1000


def test_a_missing_log_and_a_directory_are_refused(log):
    with pytest.raises(LogError, match="missing"):
        log.refresh()
    log.path.mkdir()
    with pytest.raises(LogError, match="regular file"):
        log.refresh()
