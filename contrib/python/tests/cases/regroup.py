"""Runs a training's attempts on some of the harness's processes, in a new group for each."""

import gc
import itertools
import os
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

import pytest
import torch
import torch.distributed as dist
from harness import RANK, RANKS, attempt, said, seed

_MEETINGS = itertools.count()
_TOP = Path.cwd()
# If DDP is the last to let go of a group, it waits for the group's threads while it holds the GIL,
# which they need to end their last collective.
_RECENT_GROUPS = deque(maxlen=2)


def regroup(ranks):
    """Whether this process is one of them."""
    meet = _TOP / f"meet-{next(_MEETINGS)}"
    if dist.is_initialized():
        _RECENT_GROUPS.append(dist.group.WORLD)
        dist.barrier()
        dist.destroy_process_group()
    # A forked worker that collected an old group would wait for ever for its threads.
    gc.collect()
    gc.freeze()
    os.environ.update(WORLD_SIZE=str(ranks), LOCAL_WORLD_SIZE=str(ranks))
    if ranks > RANK:
        dist.init_process_group("gloo", meet.as_uri(), timedelta(minutes=3), ranks, RANK)
    return ranks > RANK


@dataclass
class Outcome:
    """Of all ranks and attempts."""

    fed: list = field(default_factory=list)  # epoch, finished updates, samples
    rates: list = field(default_factory=list)  # rank 0's, at each update
    totals: list = field(default_factory=list)
    lines: list = field(default_factory=list)
    weights: list = field(default_factory=list)

    def samples(self, by):
        groups = {}
        for one in self.fed:
            groups.setdefault(one[by], []).extend(one[2])
        return [sorted(groups[key]) for key in sorted(groups)]

    @property
    def updates(self):
        return self.samples(1)

    @property
    def epochs(self):
        return self.samples(0)

    @property
    def log(self):
        return "\n".join(self.lines)


def _attempt(folder, train, outcome, ranks, polls):
    with said() as lines, suppress(SystemExit), attempt(folder, polls, rank=RANK, world_size=ranks):
        train(outcome)
        assert not polls, "the training ended before its stop"
    outcome.lines += lines


def run(folder, train, *attempts, between=lambda: None):
    """Calls `train(outcome)` for each (ranks, polls until the stop). The last is ranks alone.

    Every process gets the same outcome, and so comes to the same verdict.
    """
    ours = Outcome()
    for number, (ranks, polls) in enumerate([*attempts[:-1], (attempts[-1], None)]):
        if RANK == 0 and number:
            between()
        if regroup(ranks):
            seed(RANK + 100 * number)
            _attempt(folder, train, ours, ranks, polls)
    regroup(RANKS)
    every = [None] * RANKS
    dist.all_gather_object(every, ours)
    every[0].fed = [one for outcome in every for one in outcome.fed]
    return every[0]


def assert_same(resumed, unbroken):
    assert resumed.updates == unbroken.updates
    assert resumed.rates == pytest.approx(unbroken.rates, rel=1e-9)
    assert unbroken.weights
    for ours, theirs in zip(resumed.weights, unbroken.weights, strict=True):
        torch.testing.assert_close(torch.tensor(ours), torch.tensor(theirs), rtol=0, atol=1e-6)


def as_release_0_2(folder):
    """Gives a Loop's checkpoint the files and the entries that it had then."""
    later = {"layout", "notes", "open", "gradients", "after_break"}
    for path in Path(folder, "latest").glob("loop-*.pt"):
        place = torch.load(path, weights_only=False)
        for state in (place["generators"], place["epoch_start"]):
            own = state["loader"]
            state["loader"] = {key.removesuffix(".generator"): own[key] for key in own}
        torch.save({key: place[key] for key in place.keys() - later}, path)
    for path in Path(folder, "latest").glob("others-*.pt"):
        objects = path.with_name(path.name.replace("others", "objects"))
        first, second = (torch.load(one, weights_only=False) for one in (objects, path))
        torch.save(first | second, objects)
        path.unlink()
