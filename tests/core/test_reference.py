from pathlib import Path

import pytest

from ctxls.formats.reference import reference_page
from ctxls.formats.structured import STRUCTURED
from ctxls.formats.text import TEXT
from structured import support as structured
from text import support as text

PUBLISHED = structured.publish(structured.user("task"))


def with_examples(format):
    rules = [rule for rule in format.rules if rule.example]
    return pytest.mark.parametrize("rule", rules, ids=lambda rule: rule.name)


def test_the_page_is_up_to_date():
    page = Path(__file__).parents[2] / "docs" / "rules.md"
    assert page.read_text("utf-8") == reference_page() + "\n"


@with_examples(TEXT)
def test_a_text_example_raises_its_rule(rule):
    example = rule.example.replace("<a real ID>", text.CHART)
    accepted = None
    if example.startswith("\\"):
        accepted = example[1:] + "\nHello.\n"
    snapshot = text.snapshot(example + "\nHello.\n", accepted)
    report = TEXT.check(snapshot.document, snapshot.facts)
    assert structured.rules_of(report) == [rule.name]


def placed(example):
    """The published file, with the example in place of its like: a slot, a unit or a member."""
    if example.startswith('{"slot"'):
        return structured.rewritten(
            PUBLISHED, lambda value: value["units"][0]["messages"][0].update(texts=["?"])
        ).replace('"?"', example)
    if example.startswith("{"):
        return PUBLISHED.replace('"units": [', f'"units": [{example},')
    key = example.split('"')[1]

    def blank(value):
        message = value["units"][0]["messages"][0]
        next(owner for owner in (value, message, *message["texts"]) if key in owner)[key] = "?"

    return structured.rewritten(PUBLISHED, blank).replace(f'"{key}": "?"', example)


@with_examples(STRUCTURED)
def test_a_structured_example_raises_its_rule(rule):
    report = structured.check(placed(rule.example), structured.facts_of(PUBLISHED))
    assert [error.rule for error in report.errors] == [rule.name]
