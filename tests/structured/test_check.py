"""Findings beyond the host's verdict: ranges, causes, warnings, and what unknown facts allow."""

from dataclasses import replace

import pytest

from ctxls.core.encoding import decode
from ctxls.core.facts import Facts
from ctxls.core.findings import Severity, Verdict
from structured.support import (
    ALL_ROLES,
    SECOND,
    assistant,
    check,
    exchange,
    facts_of,
    parse,
    publish,
    rewritten,
    rules_of,
    user,
    without,
)

ONE = publish(user("one"))
TWO = publish(user("one"), assistant("two"), revision=2)
THREE = publish(user("one"), assistant("two"), assistant("three"), revision=3)


def test_every_fault_has_its_own_range_and_the_published_value():
    text = ALL_ROLES.replace('"branchSummary"', '"user"').replace('"npm test"', '"rm"')
    text = text.replace("ISO", 'I"SO')
    report = check(text, facts_of(ALL_ROLES))
    assert [text[slice(*finding.span)] for finding in report.findings] == ['"user"', '"', '"rm"']
    assert '"branchSummary"' in report.findings[0].message
    assert '"npm test"' in report.findings[2].message
    assert report.reason == "malformed JSON"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (decode(ONE.encode("utf-16")), "UTF-16"),
        (decode(ONE.encode("utf-16-le")), "UTF-16"),
        ("\ufeff\ufeff" + ONE, "byte order mark"),
        (ONE.replace('"one"', "\u201cone\u201d"), "curly"),
        (ONE.replace('"one"', "'one'"), "single quotes"),
        (ONE.replace('"one"', '"one" // why'), "comments"),
        (ONE.replace('"one"', '"one'), "no closing quote"),
        (f"```json\n{ONE}```\n", "fence"),
        (ONE + ONE, "pasted twice"),
    ],
    ids=lambda value: value[:16].encode("unicode_escape").decode(),
)
def test_the_message_names_the_cause(text, cause):
    assert cause in check(text, facts_of(ONE)).findings[0].message


def test_quoted_text_is_inert():
    published = publish(exchange("c", "", {"command": "\x1b[2J\u202e"}))
    (finding,) = check(published.replace("[2J", ""), facts_of(published)).findings
    assert finding.message.isprintable()


def test_a_stale_generation_has_no_fix():
    current = publish(user("one"), generation=SECOND)
    (finding,) = check(ONE, facts_of(current, base=parse(ONE))).findings
    assert "guarded save" in finding.message
    assert not list(finding.fixes())


def test_a_raised_revision_warns_only_if_the_base_lacked_the_units():
    raised = ONE.replace('"revision": 1', '"revision": 3')
    assert rules_of(check(raised, facts_of(ONE, TWO, THREE, base=parse(ONE)))) == [
        "raised-revision"
    ]
    assert rules_of(check(raised, facts_of(ONE, TWO, THREE, base=parse(THREE)))) == []


@pytest.mark.parametrize(
    ("text", "rules"),
    [
        (without(TWO, 0), ["lost-instruction"]),
        (TWO.replace('"one"', '""'), ["lost-instruction"]),
        (TWO.replace('"one"', '"reworded"'), []),
        (without(TWO, 0, 1), ["empty-context"]),
    ],
    ids=["deleted", "emptied", "reworded", "no units"],
)
def test_the_latest_instruction(text, rules):
    assert rules_of(check(text, facts_of(TWO))) == rules


def test_an_instruction_that_the_buffer_never_saw_is_not_lost():
    later = publish(user("one"), user("next"), revision=2)
    assert rules_of(check(ONE, facts_of(ONE, later))) == []


def test_an_unrecorded_revision_matters_only_if_it_decides_something():
    assert check(TWO, facts_of(ONE, THREE)).verdict is Verdict.UNVERIFIED
    lowered = THREE.replace('"revision": 3', '"revision": 2')
    assert check(lowered, facts_of(ONE, THREE)).verdict is Verdict.UNCHANGED


def test_a_doubtful_baseline_only_warns():
    draft = facts_of(ONE.replace('"user"', '"assistant"'), trusted=False)
    for text in (ONE, TWO, publish(user("one"), generation=SECOND)):
        report = check(text, draft)
        assert report.verdict is Verdict.UNVERIFIED
        assert {finding.severity for finding in report.findings} == {Severity.WARNING}


def test_what_no_host_publishes_is_an_error_even_if_the_draft_on_disk_has_it():
    draft = ONE.replace('"user"', '"system"')
    for facts in (Facts(), facts_of(draft, trusted=False)):
        assert check(draft, facts).reason == "changed source metadata"


def test_a_trusted_publication_has_no_findings_about_its_form():
    unusual = ONE.replace('"user"', '"futureRole"')
    assert check(unusual, facts_of(unusual)).findings == ()


def test_half_an_exchange_shows_without_a_baseline():
    half = publish(exchange("c", "out")[:1])
    assert check(half, Facts()).reason == "incomplete source unit"


def test_an_unreadable_baseline_is_no_baseline():
    assert check(ONE, replace(facts_of(ONE), accepted=parse("{"))).verdict is Verdict.UNVERIFIED


def test_the_older_format_with_and_without_a_revision():
    older = TWO.replace("clearhead/v1", "pi-context-tidy/v1")
    oldest = rewritten(older, lambda value: value.pop("revision"))
    for published in (older, oldest):
        assert check(published, Facts()).findings == ()
        assert check(without(published, 1), facts_of(published)).verdict is Verdict.ACCEPTED
    assert check(oldest, facts_of(older)).reason == "unexpected document fields"
    assert check(older, facts_of(oldest)).reason == "unexpected document fields"
    assert check(TWO, facts_of(older)).reason == "unsupported document format"


def test_the_search_for_faults_stops_and_says_so():
    published = publish(user("task"))
    broken = "".join(f'{{"kind": "note", "id": "new:{n}", "text": "a",}},\n' for n in range(2100))
    report = check(published.replace('"units": [', '"units": [' + broken), facts_of(published))
    assert (report.reason, len(report.errors)) == ("malformed JSON", 2000)
    assert report.skipped == ("The search for faults stopped after the first 2,000.",)


def test_an_empty_file_is_called_so():
    (finding,) = check("\n", facts_of(publish(user("task")))).findings
    assert (finding.rule, finding.message[:17]) == ("malformed-json", "The file is empty")
