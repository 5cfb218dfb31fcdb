"""No turn or edit is lost, doubled or misplaced, in a conversation that is all twins."""

import pytest

from history.model import run

# Two overwritten restores, whose merged turns are numbered as if someone had renumbered them.
RARE_SEEDS = [11349]
SLOW_SEEDS = [pytest.param(seed, marks=pytest.mark.slow) for seed in range(6, 60)]


@pytest.mark.parametrize("seed", [*range(6), *RARE_SEEDS, *SLOW_SEEDS])
def test_two_editors_and_an_agent(tmp_path, seed):
    assert run(tmp_path, seed)["append"]
