import json
import random

import pytest

from ctxls.core.findings import Verdict
from ctxls.core.spans import apply_edits
from ctxls.formats.structured import STRUCTURED
from structured.support import (
    ALL_ROLES,
    DOCUMENTS,
    check,
    each_case,
    exchange,
    facts_of,
    parse,
    publish,
    rewritten,
    texts_of,
    user,
    without,
)

PUBLISHED = publish(user("task"), exchange("c", "output"))


def settled(text, facts, wanted=lambda fix: fix.safe):
    """Applies one wanted fix after another. None of them may leave more errors than it found."""
    document = parse(text)
    for _ in range(40):
        report = STRUCTURED.check(document, facts)
        fixes = [fix for finding in report.findings for fix in finding.fixes() if wanted(fix)]
        if not fixes:
            return document
        document = document.with_edits(fixes[0].edits)
        if report.reason != "malformed JSON":
            assert len(STRUCTURED.check(document, facts).errors) <= len(report.errors)
    pytest.fail("The fixes did not settle.")


@each_case([case for case in DOCUMENTS if case["verdict"] == "rejected"])
def test_fixes_settle_and_never_move_to_a_later_publication(case):
    facts = facts_of(*case["published"])
    before = parse(case["candidate"]).frame
    after = settled(case["candidate"], facts, lambda fix: fix.automatic).frame
    if before.revision:
        assert after.generation == before.generation
        assert after.revision <= before.revision


@pytest.mark.parametrize("indent", [None, 2, "\t"])
def test_safe_fixes_undo_any_change_to_metadata(indent):
    facts, chance = facts_of(ALL_ROLES), random.Random(3)
    for _ in range(60):
        value = json.loads(ALL_ROLES)
        for unit in chance.sample(value["units"], 3):
            message = chance.choice(unit["messages"])
            target = chance.choice([message, message["readOnly"], *message["readOnly"]["blocks"]])
            key = chance.choice([*(key for key in target if key != "texts"), "extra"])
            if key in target and chance.random() < 0.5:
                del target[key]
            else:
                target[key] = chance.choice([None, "x", -1, {}, [[]]])
        mended = settled(json.dumps(value, indent=indent), facts)
        assert STRUCTURED.check(mended, facts).verdict is Verdict.UNCHANGED


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ('say "hi", then "bye"', 'say "hi", then "bye"'),
        ("one\ntwo\\nthree\tfour", "one\ntwo\nthree\tfour"),
        ("in C:\\Users\\new now", "in C:\\Users\\new now"),
        ('f("a",\n  "b") {\n}', 'f("a",\n  "b") {\n}'),
    ],
)
def test_escaping_keeps_what_was_typed(typed, meant, line_end):
    text = PUBLISHED.replace("output", typed).replace("\n", line_end)
    assert texts_of(settled(text, facts_of(PUBLISHED))) == ["task", meant]


def test_half_an_exchange_is_restored_or_deleted():
    half = rewritten(PUBLISHED, lambda value: value["units"][1]["messages"].pop())
    (finding,) = check(half, facts_of(PUBLISHED)).findings
    results = [parse(half).with_edits(fix.edits).text for fix in finding.fixes()]
    assert results == [PUBLISHED, without(PUBLISHED, 1)]


def test_a_lost_instruction_returns_to_its_place():
    assert settled(without(ALL_ROLES, 7), facts_of(ALL_ROLES)).text == ALL_ROLES


def test_a_doubtful_baseline_gives_no_automatic_fix():
    draft = facts_of(PUBLISHED.replace('"bash"', '"read"'), trusted=False)
    assert settled(PUBLISHED, draft, lambda fix: fix.automatic).text == PUBLISHED


def test_a_repeated_id_key_gets_no_fix_that_changes_nothing():
    published = publish(user("One."), user("Two."))
    text = published.replace('"id": "u1",', '"id": "u1", "id": "u0",')
    findings = check(text, facts_of(published)).findings
    assert "invalid-unit-id" in [finding.rule for finding in findings]
    for fix in (fix for finding in findings for fix in finding.fixes()):
        assert apply_edits(text, fix.edits) != text
