import json
from pathlib import Path

from jsonschema import Draft7Validator

from structured.support import DOCUMENTS, each_case

SCHEMA = json.loads((Path(__file__).parents[2] / "grammar" / "context.schema.json").read_bytes())
REASONS_OF_FORM = (
    "invalid document structure",
    "unexpected document fields",
    "invalid units",
    "invalid context note",
)


def is_valid(text):
    return Draft7Validator(SCHEMA).is_valid(json.loads(text.removeprefix("\ufeff")))


def test_the_schema_is_a_schema():
    Draft7Validator.check_schema(SCHEMA)


@each_case([case for case in DOCUMENTS if case["verdict"] != "rejected"])
def test_allows_what_the_host_wrote_or_took(case):
    assert all(map(is_valid, [*case["published"], case["candidate"]]))


@each_case([case for case in DOCUMENTS if case["reason"] in REASONS_OF_FORM])
def test_refuses_what_the_host_refused_for_its_form(case):
    assert not is_valid(case["candidate"])
