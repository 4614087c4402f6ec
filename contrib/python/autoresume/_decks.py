"""An epoch's batches before they are shared out, which are the same on any number of ranks."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

from torch.utils.data import BatchSampler, DistributedSampler, IterableDataset

from . import _shares
from ._feed import State
from ._shares import Batches


class NoDeckError(Exception):
    """Says why a loader's order cannot be shared out anew."""


class Deck(ABC):
    ways: int  # the ranks that get different data, which tensor parallelism makes fewer than all
    way: int
    size: int | None  # of every batch but the last. Without one, a batch counts as one sample
    samples: int
    drop_last: bool
    reads_ahead = False
    splits = False  # each batch among the ranks

    def __init__(self, loader: Any) -> None:
        if isinstance(loader.dataset, IterableDataset):
            raise NoDeckError("an IterableDataset has no indices")
        if hasattr(loader.dataset, "load_state_dict"):
            raise NoDeckError("the data set has a state on each rank")
        self.loader = loader

    def layout(self, ways: int | None = None) -> State:
        """What a later attempt must know to read a place. `turn` counts the samples of a pass."""
        ways = ways or self.ways
        turn = (1 if self.splits else ways) * (self.size or 1)
        return {"samples": self.samples, "size": self.size, "ways": ways, "turn": turn}

    def blank(self) -> Batches:
        """As many batches as `draw` gives, and as long."""
        return _shares.chunks(range(self.samples), self.size or 1)

    @abstractmethod
    def draw(self) -> Batches:
        """The next epoch. All ranks call it together."""

    @abstractmethod
    def share(self, batches: Batches, way: int, ways: int) -> Batches:
        """As the loader itself would share them."""

    def deliver(self, loader: Any) -> Iterator[Any]:
        return iter(loader)

    def state(self) -> State:
        return {}

    def load(self, state: State, *, epoch_ended: bool) -> None:  # noqa: B027
        """Has `draw` give the epoch of that state again, or the one after."""

    def skip_to(self, epoch: int) -> None:  # noqa: B027
        """In place of `load`."""

    def adopt(self, place: State, ways: int) -> State:
        """The state that draws the epoch which the loader itself was in, or was to begin."""
        return {}


def _iterates_as(one: Any, kind: type, torchdatas: str) -> bool:
    """By name, since Accelerate does without torchdata."""
    method = type(one).__iter__
    theirs = method.__module__.startswith("torchdata.") and method.__qualname__ == torchdatas
    return method is kind.__iter__ or theirs  # type: ignore[attr-defined]


def is_plain_batcher(batcher: Any) -> bool:
    return isinstance(batcher, BatchSampler) and _iterates_as(
        batcher, BatchSampler, "BatchSampler.__iter__"
    )


class DistributedDeck(Deck):
    """A DistributedSampler shuffles all samples alike on every rank, and then takes each n-th."""

    def __init__(self, loader: Any) -> None:
        super().__init__(loader)
        batcher = loader.batch_sampler
        if not is_plain_batcher(batcher):
            raise NoDeckError("the loader does not make its batches by batch_size")
        sampler = self._sampler = batcher.sampler
        if not isinstance(sampler, DistributedSampler) or not _iterates_as(
            sampler, DistributedSampler, "StatefulDistributedSampler.__iter__"
        ):
            raise NoDeckError(f"{type(sampler).__name__} is not PyTorch's DistributedSampler")
        self.ways, self.way = sampler.num_replicas, sampler.rank
        self.size, self.drop_last = batcher.batch_size, batcher.drop_last
        self.samples = len(sampler.dataset)  # type: ignore[arg-type]

    def draw(self) -> Batches:
        whole = copy.copy(self._sampler)
        whole.num_replicas, whole.rank = 1, 0
        whole.num_samples = whole.total_size = self.samples
        return _shares.chunks(list(DistributedSampler.__iter__(whole)), self.size or 1)

    def share(self, batches: Batches, way: int, ways: int) -> Batches:
        samples = _shares.evened(_shares.flat(batches), ways, self._sampler.drop_last)
        return _shares.chunks(samples[way::ways], self.size or 1, self.drop_last)
