"""No turn or edit is lost, doubled or misplaced, in a conversation that is all twins."""

import pytest

from history.model import run


@pytest.mark.parametrize(
    "seed", [*range(6), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(6, 60))]
)
def test_two_editors_and_an_agent(tmp_path, seed):
    assert run(tmp_path, seed)["append"]
