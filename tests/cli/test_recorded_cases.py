"""What real hosts made of each case, through `check`, `show` and `apply`."""

import json
from pathlib import Path

import pytest

from support.commands import checked, ctxls
from support.files import read, write


def each_case(name):
    lines = (Path(__file__).parents[1] / "cases" / name).read_bytes().splitlines()
    cases = list(map(json.loads, lines))
    return pytest.mark.parametrize("case", cases, ids=lambda case: case["name"])


def baselines(folder, case):
    paths = (write(folder / f"{n}.json", text) for n, text in enumerate(case["published"]))
    return [argument for path in paths for argument in ("--baseline", path)]


def shown(path, *options):
    messages = ctxls("show", path, "--format", "json", *options).json["messages"]
    return [{"role": message["role"], "texts": message["texts"]} for message in messages]


@pytest.mark.slow
@each_case("documents.jsonl")
def test_document(case, tmp_path):
    path, options = write(tmp_path / "CONTEXT.json", case["candidate"]), baselines(tmp_path, case)
    file = checked(path, *options)
    assert (file["verdict"], file["reason"]) == (case["verdict"], case["reason"])
    assert ctxls("check", path, *options).status == (case["verdict"] == "rejected")
    if case["result"] is not None:
        assert shown(path, *options) == case["result"]


@each_case("proposals.jsonl")
def test_proposal(case, tmp_path):
    path = write(tmp_path / "CONTEXT.json", case["published"][-1])
    ran = ctxls("apply", path, write(tmp_path / "proposal", json.dumps(case["proposal"])))
    if case["verdict"] == "accepted":
        assert (ran.status, shown(path, *baselines(tmp_path, case))) == (0, case["result"])
    else:
        assert (ran.status, read(path)) == (1, case["published"][-1])
        assert (case["reason"] or "validation failed") in ran.err
