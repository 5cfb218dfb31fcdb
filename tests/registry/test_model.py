"""Several conversations at once: no edit leaks, and removed text never goes out unasked.

`CTXLS_TEST_SEEDS=N` tries more sequences, and `-s` prints the stops. The oracle always knows the
owner, so each stop is a needless one.
"""

import os
import random
from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from ctxls.agents.sender import Sender
from ctxls.core.errors import CtxlsError
from ctxls.dialects.endpoints.endpoint import Prompt, Reply
from ctxls.registry.registry import Registry
from ctxls.registry.run import Run
from registry.world import World
from support.files import publish, read

FIRST_SEED = int(os.environ.get("CTXLS_TEST_FIRST_SEED", "0"))
SEEDS = int(os.environ.get("CTXLS_TEST_SEEDS", "60"))
STEPS = 12
MOST_TALKS = 4


class Sequence:
    def __init__(self, seed, state):
        self.world, self.state, self.log = World(random.Random(seed)), state, []

    async def run(self):
        for _ in range(2):
            async with Registry(Run(on_warning=pytest.fail, project="project")) as self.registry:
                for _ in range(STEPS // 2):
                    await self.step()
            if self.world.random.random() < 0.25:
                self.log.append("lose the index")
                for path in self.state.glob("conversations/.index*"):
                    path.write_bytes(b"")

    async def step(self):
        world, chance = self.world, self.world.random.random()
        has_room = len(world.talks) < MOST_TALKS
        if not world.talks or (has_room and chance < 0.2):
            talk = world.start()
            await self.send(talk, "start")
        elif has_room and chance < 0.35:
            talk = await self.fork(world.random.choice(world.talks))
        else:
            talk = world.random.choice(world.talks)
            change = world.random.choice([None, None, world.rewind, world.slide, world.compact])
            await self.go_on(talk, change.__name__ if change and change(talk) else "go on")
        if world.random.random() < 0.6:
            publish(talk.path, world.edit(talk, read(talk.path)))
            self.log.append(f"edit {talk.number}: {talk.changed} {talk.notes}")

    async def fork(self, source):
        fork = self.world.fork(source)
        # Without IDs a fork looks like a rewind, until both have gone on.
        for talk in [fork, source, fork, source] if fork and not fork.name else [fork or source]:
            await self.go_on(talk, f"fork of {source.number}" if talk is fork else "go on")
        return fork or source

    async def go_on(self, talk, action):
        self.world.prompt(talk)
        await self.send(talk, action)

    async def send(self, talk, action):
        given = self.world.request(talk)
        numbers = [message.number for message in talk.history]
        self.log.append(f"{action}: {talk.number} {talk.name} clock={talk.has_clock} {numbers}")
        async with self.registry.lease(
            Sender(None, talk.name), "anthropic", Prompt(given)
        ) as lease:
            sent = await lease.prepare() or given
            talk.path = lease.conversation.stored.live_file
            self.log[-1] += f" in {talk.path.parents[1].name}"
            if faults := list(self.world.faults(talk, sent)):
                raise AssertionError("\n".join([*self.log, *faults]))
            await lease.take_reply(Reply([self.world.reply(talk)]))
            await lease.conversation.settled()


RARE = {
    "a fork of a history between two compactions, with the index lost": (1537, None),
    "a dormant note tells a fork from its source": (1752, "edits differ"),
    "a fork that repeats its source's prompt": (4571, None),
    "a rewind to an opening that differs only in numbers": (4773, "unplaced-edit"),
}


@pytest.mark.parametrize(("seed", "stop"), RARE.values(), ids=RARE)
async def test_a_rare_sequence(tmp_path, monkeypatch, seed, stop):
    monkeypatch.setenv("CTXLS_STATE_DIR", str(tmp_path))
    with pytest.raises(CtxlsError, match=stop) if stop else nullcontext():
        await Sequence(seed, tmp_path).run()


@pytest.mark.slow
async def test_every_edit_stays_with_its_conversation(tmp_path, monkeypatch):
    stops, faults = Counter(), {}
    for seed in range(FIRST_SEED, FIRST_SEED + SEEDS):
        with TemporaryDirectory(dir=tmp_path) as state:
            monkeypatch.setenv("CTXLS_STATE_DIR", state)
            try:
                await Sequence(seed, Path(state)).run()
            except CtxlsError as error:
                cause = "unplaced-edit" if "unplaced-edit" in str(error) else str(error)
                stops["edits differ" if "edits differ" in cause else cause] += 1
                print(f"Seed {seed} stopped: {error}")
            except AssertionError as error:
                faults[seed] = str(error)
    print(f"{SEEDS} sequences, stops: {dict(stops)}, faults: {list(faults)}")
    assert not faults, "\n\n".join(f"Seed {seed}: {faults[seed]}" for seed in list(faults)[:5])
    assert stops.keys() <= {"unplaced-edit", "edits differ"}
    assert stops.total() <= SEEDS // 10
