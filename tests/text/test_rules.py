"""Runs the cases in `cases/`. Any finding or fix that a case does not list fails it.

A case's `text` and `accepted`, and what a fix `leaves`, are each a whole file or a list of
replacements in `support.PUBLISHED`; so `[]` is that file itself. `accepted = false` means that
there is no revision. `images` lists the session's IDs, or is `false` if they cannot be established.
"""

import tomllib
from pathlib import Path

import pytest

from ctxls.analysis.checker import check
from ctxls.analysis.fixer import fix_all
from ctxls.core.findings import Severity
from ctxls.core.spans import apply_edits
from ctxls.core.tokens import Budget
from ctxls.formats import shared_rules
from ctxls.formats.reference import RULES
from ctxls.formats.text import TEXT
from text.support import CHART, IMAGES, PHOTO, PUBLISHED, parse, snapshot

VALUES = {
    "$CHART": CHART,
    "$PHOTO": PHOTO,
    "$CAPITALS": CHART.upper(),
    "$MISTYPED": CHART[:-1] + "0",
    "$INVENTED": "8" * 64,
    "$TOKEN": "ghp" + "_" + "aB3dE5gH7" * 4,
    "$LATIN1": "\udce9",
}


def filled(value):
    if isinstance(value, dict):
        return {key: filled(item) for key, item in value.items()}
    if isinstance(value, list):
        return [filled(item) for item in value]
    if isinstance(value, str):
        for name, meaning in VALUES.items():
            value = value.replace(name, meaning)
    return value


CASES = {
    f"{path.stem}/{name}": filled(case)
    for path in sorted((Path(__file__).parent / "cases").glob("*.toml"))
    for name, case in tomllib.loads(path.read_text("utf-8")).items()
}


def file_of(description):
    if isinstance(description, str):
        return description
    text = PUBLISHED
    for old, new in description:
        assert text.count(old) == 1
        text = text.replace(old, new)
    return text


def snapshot_of(case):
    accepted, images = case.get("accepted", []), case.get("images", list(IMAGES))
    return snapshot(
        file_of(case["text"]),
        None if accepted is False else file_of(accepted),
        images={image: IMAGES[image] for image in images or []},
        images_are_complete=images is not False,
        logged=frozenset(case.get("logged", [])),
        unshown_calls=case.get("unshown_calls", 0),
        budget=Budget(case.get("window")),
        base=parse(file_of(case["base"])) if "base" in case else None,
    )


def kind_of(fix):
    return "guess" if not fix.automatic else "safe" if fix.safe else "unsafe"


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_case(case):
    checked = snapshot_of(case)
    text, report, expected = checked.document.text, check(checked), case.get("findings", [])
    assert [(found.rule, text[slice(*found.span)]) for found in report.findings] == [
        (finding["rule"], finding["at"]) for finding in expected
    ]
    for found, finding in zip(report.findings, expected, strict=True):
        assert finding.get("says", "") in found.message
        assert VALUES["$TOKEN"][8:] not in found.message
        assert [(kind_of(fix), apply_edits(text, fix.edits)) for fix in found.fixes()] == [
            (fix["kind"], file_of(fix["leaves"])) for fix in finding.get("fixes", [])
        ]
    has_error = any(RULES[finding["rule"]].severity is Severity.ERROR for finding in expected)
    assert report.verdict == case.get("verdict", "rejected" if has_error else "accepted")
    if "after_all_fixes" in case:
        assert fix_all(checked, unsafe=True).document.text == file_of(case["after_all_fixes"])


def test_every_rule_has_a_case():
    covered = {finding["rule"] for case in CASES.values() for finding in case.get("findings", [])}
    rules = {rule.name for rule in (*TEXT.rules, *shared_rules.RULES)}
    assert rules - covered == {shared_rules.LINKED_FILE.name}


def test_a_linked_file_is_refused():
    report = check(snapshot(PUBLISHED, is_linked=True))
    assert (report.verdict, [error.rule for error in report.errors]) == (
        "rejected",
        ["linked-file"],
    )
