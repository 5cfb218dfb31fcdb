"""No turn or edit is lost, doubled or misplaced, in a conversation that is all twins."""

import pytest

from history.model import run

RARE_SEEDS = [
    3242,  # After a rejection, the agent says almost what the lost note did.
    3554,  # Two restores, a compaction apart, bring back the same turns.
    5382,  # Two overwritten restores share a turn that left the file before either.
    6622,  # A lost note follows a turn that outlasted a compaction and was then deleted.
    11349,  # A merged text is numbered as if someone had renumbered it.
    11817,  # Reapply renumbers turns, which a stale editor then changes.
    15196,  # A unit becomes the first of a draft, and its twin outlasts a compaction.
]
SLOW_SEEDS = [pytest.param(seed, marks=pytest.mark.slow) for seed in range(6, 60)]


@pytest.mark.parametrize("seed", [*range(6), *RARE_SEEDS, *SLOW_SEEDS])
def test_two_editors_and_an_agent(tmp_path, seed):
    assert run(tmp_path, seed)["append"]
