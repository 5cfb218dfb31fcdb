"""What the real host made of each document and each proposal."""

import pytest

from ctxls.core.facts import Facts
from ctxls.core.findings import Verdict
from ctxls.formats.structured import STRUCTURED, publication
from ctxls.formats.structured.proposal import ProposalRejectedError, apply_proposal
from structured.support import DOCUMENTS, PROPOSALS, each_case, facts_of, parse


def as_recorded(messages):
    return [{"role": message.role, "texts": list(message.texts)} for message in messages]


@each_case(DOCUMENTS)
def test_document(case):
    document, facts = parse(case["candidate"]), facts_of(*case["published"])
    report = STRUCTURED.check(document, facts)
    assert (report.verdict, report.reason) == (case["verdict"], case["reason"])
    assert bool(report.errors) == (case["verdict"] == "rejected")
    if case["result"] is not None:
        assert as_recorded(STRUCTURED.read(document, facts)) == case["result"]


@each_case([case for case in DOCUMENTS if case["verdict"] != "rejected"])
def test_what_the_host_took_has_no_error_without_a_baseline(case):
    report = STRUCTURED.check(parse(case["candidate"]), Facts())
    assert (report.verdict, report.findings) == (Verdict.UNVERIFIED, ())
    assert report.skipped


@each_case(DOCUMENTS)
def test_publications_are_recognised(case):
    assert all(publication.could_be_publication(parse(text)) for text in case["published"])


@each_case(PROPOSALS)
def test_proposal(case):
    facts = facts_of(*case["published"])
    if case["verdict"] == "accepted":
        result = apply_proposal(facts.accepted, case["proposal"])
        assert as_recorded(STRUCTURED.read(result, facts)) == case["result"]
        assert STRUCTURED.check(result, facts).verdict is Verdict.ACCEPTED
        assert publication.in_host_layout(result)
    else:
        with pytest.raises(ProposalRejectedError, match=case["reason"]) as raised:
            apply_proposal(facts.accepted, case["proposal"])
        assert raised.value.reason == case["reason"]
