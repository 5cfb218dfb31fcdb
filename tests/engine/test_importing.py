"""`session new --from-log` takes the conversation that the agent itself would resume."""

import json

import pytest

from ctxls.engine import Session
from engine.conversations import texts
from support.commands import ctxls
from support.messages import assistant, user


def said(message):
    return {"type": "message", "message": message}


def compaction(summary, **members):
    return {"type": "compaction", "summary": summary, **members}


def linked(rows):
    """Row N gets the ID `N`, and follows the row before it unless it names a parent."""
    return [
        {"id": str(number), "parentId": str(number - 1) if number > 1 else None, **row}
        for number, row in enumerate(rows, 1)
    ]


def imported(tmp_path, rows):
    lines = [row if isinstance(row, str) else json.dumps(row) for row in rows]
    log = tmp_path / "log.jsonl"
    log.write_text("\n".join(['{"type": "session", "id": "s"}', *lines, ""]))
    ran = ctxls("session", "new", tmp_path / "session", "--from-log", log)
    assert ran.status == 0
    return Session.open(tmp_path / "session").next_request(), ran.err


@pytest.mark.parametrize("is_old", [True, False])
def test_only_the_latest_compaction_and_what_it_keeps_count(tmp_path, is_old):
    def keeping(row):
        return {"firstKeptEntryIndex": row} if is_old else {"firstKeptEntryId": str(row)}

    rows = [
        said(user("Gone.")),
        {"type": "model_change"},
        said(user("Kept.")),
        compaction("First summary.", **keeping(1)),
        said(assistant("Kept too.")),
        compaction("Second summary.", **keeping(3)),
        said(user("New.")),
    ]
    request, warnings = imported(tmp_path, rows if is_old else linked(rows))
    assert texts(request.messages) == ["Second summary.", "Kept.", "Kept too.", "New."]
    assert warnings == ""


def test_the_active_branch_has_its_summaries_custom_messages_and_edits(tmp_path):
    rows = [
        said(user("Start.")),
        said(assistant("Abandoned.")),
        compaction("On the abandoned branch.", firstKeptEntryId="2"),
        {"type": "branch_summary", "summary": "Tried that.", "parentId": "1"},
        {"type": "custom_message", "customType": "hint", "content": "A hint."},
        said({"role": "hookMessage", "content": "An old hint."}),
        said(user("Omitted.")),
        {"type": "context_edit", "targetId": "7", "replacement": None},
        {"type": "context_edit", "targetId": "1", "replacement": {"content": "Begin."}},
    ]
    request, _ = imported(tmp_path, linked(rows))
    assert texts(request.messages) == ["Begin.", "Tried that.", "A hint.", "An old hint."]


def test_every_skipped_row_is_named_and_takes_no_other_with_it(tmp_path):
    rows = [said(user("One.")), {}, {"type": "novel"}, said({"role": "system"}), said(user("Two."))]
    rows = linked(rows)
    rows[1] = '{"type": "mess'
    request, warnings = imported(tmp_path, rows)
    assert texts(request.messages) == ["One.", "Two."]
    assert [line.rpartition(": ")[2] for line in warnings.splitlines()] == ["3", "4, 5"]


def test_usage_from_before_a_compaction_does_not_count(tmp_path):
    old = [assistant("Old.") | {"usage": {"input": n}, "timestamp": 1000} for n in (90_000, 91_000)]
    summary = compaction("Summary.", firstKeptEntryId="1", timestamp="2026-01-01T00:00:00.000Z")
    request, _ = imported(tmp_path, linked([*map(said, old), summary, said(user("Go on."))]))
    assert request.tokens < 100
