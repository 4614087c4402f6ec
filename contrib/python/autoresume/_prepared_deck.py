"""The batches of a loader that Accelerate has prepared, as the run's first ranks would draw them.

On several ranks Accelerate wraps the batch sampler and gives the sampler a generator. On one it
does neither, and the order comes from the global generator. So rank 0 draws for all, with
generators that serve nothing else.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
import torch.distributed as dist
from accelerate import Accelerator  # type: ignore[import-untyped]
from accelerate.data_loader import (  # type: ignore[import-untyped]
    BatchSamplerShard,
    DataLoaderDispatcher,
    DataLoaderShard,
)

from . import _generators, _random
from ._decks import Deck, NoDeckError, is_plain_batcher
from ._feed import State
from ._shares import Batches

_SAMPLERS_GENERATOR = "loader.batch_sampler.sampler.generator"


class _Listed(list[Sequence[Any]]):
    """What BatchSamplerShard needs of a batch sampler."""

    batch_size: int | None
    drop_last: bool


def _unsharded(by_path: State) -> State:
    twice = ".batch_sampler.batch_sampler"
    return {path.replace(twice, ".batch_sampler"): one for path, one in by_path.items()}


class PreparedDeck(Deck):
    reads_ahead = True

    def __init__(self, prepared: Any, accelerator: Accelerator) -> None:
        super().__init__(prepared.base_dataloader)
        if isinstance(prepared, DataLoaderDispatcher):
            raise NoDeckError("rank 0 dispatches the batches")
        self._prepared, self._accelerator = prepared, accelerator
        self._batcher, self.ways, self.way = self.loader.batch_sampler, 1, 0
        if isinstance(shard := self._batcher, BatchSamplerShard):
            self._batcher = shard.batch_sampler
            self.ways, self.way = shard.num_processes, shard.process_index
        self._sampler: Any = getattr(self._batcher, "sampler", None)
        self.splits = accelerator.split_batches
        self._measure()
        self._first_ways = self.ways
        # The generators from which this epoch's order was drawn, and from which the next will be.
        self._origin: State | None = None
        self._upcoming: State | None = None

    def _measure(self) -> None:
        if self._batcher is None:
            raise NoDeckError("the loader has batch_size=None")
        if any(hasattr(one, "load_state_dict") for one in (self._batcher, self._sampler)):
            raise NoDeckError("the sampler has a state on each rank")
        plain = is_plain_batcher(self._batcher)
        self.size = self._batcher.batch_size if plain else None
        self.drop_last = getattr(self._batcher, "drop_last", False)
        try:
            self.samples = len(self._sampler if plain else self._batcher)
        except TypeError:
            raise NoDeckError("the sampler has no length") from None

    def blank(self) -> Batches:
        if self.size:
            return super().blank()
        return [range(getattr(self._batcher, "batch_size", None) or 1)] * self.samples

    def share(self, batches: Batches, way: int, ways: int) -> Batches:
        if self.size and self.drop_last:
            batches = [one for one in batches if len(one) == self.size]
        if ways == 1:
            return batches
        listed = _Listed(map(list, batches))
        listed.batch_size = getattr(self._batcher, "batch_size", None)
        listed.drop_last = self.drop_last
        evens = self._accelerator.even_batches
        return list(BatchSamplerShard(listed, ways, way, self.splits, evens))

    def draw(self) -> Batches:
        self._set_epoch(self._prepared.iteration)
        drawn: list[Batches] = [[]]
        if self._accelerator.is_main_process:
            self._origin = self._upcoming or self._capture(warm=False)
            with self._drawing_from(self._origin):
                drawn = [self._as_the_loader_would(self._origin["warm"])]
                self._upcoming = self._capture(warm=self.loader.persistent_workers)
        if self._accelerator.num_processes > 1:
            dist.broadcast_object_list(drawn)
        return drawn[0]

    def _set_epoch(self, epoch: int) -> None:
        """Accelerate's own call does not reach a batch sampler that it has wrapped."""
        for one in (self._sampler, self._batcher if self._first_ways == 1 else None):
            if set_epoch := getattr(one, "set_epoch", None):
                set_epoch(epoch)

    def _as_the_loader_would(self, warm: bool) -> Batches:
        """It asks for the order, draws its workers' seed, and asks again if it starts any."""
        asks_early = self._first_ways == 1
        order = iter(self._batcher) if asks_early else self._batcher
        if not warm:
            torch.empty((), dtype=torch.int64).random_(generator=self.loader.generator)
            if asks_early and self.loader.num_workers:
                order = iter(self._batcher)
        return list(order)

    def _own_generators(self) -> State:
        return _unsharded(_generators.of_loader(self.loader, saves_samplers=False))

    def _capture(self, *, warm: bool) -> State:
        own = {path: _generators.capture(one) for path, one in self._own_generators().items()}
        return {"global": _random.capture(), "loader": own, "warm": warm}

    @contextmanager
    def _drawing_from(self, origin: State) -> Iterator[None]:
        before, had = self._capture(warm=False), getattr(self._sampler, "generator", False)
        if had is None or isinstance(had, torch.Generator):
            wanted = _SAMPLERS_GENERATOR in origin["loader"]
            self._sampler.generator = (had or torch.Generator()) if wanted else None
        try:
            self._restore(origin)
            yield
        finally:
            if had is not False:
                self._sampler.generator = had
            self._restore(before)

    def _restore(self, state: State) -> None:
        _random.restore(state["global"])
        for path, generator in self._own_generators().items():
            if path in state["loader"]:
                _generators.restore(generator, state["loader"][path])

    def deliver(self, loader: Any) -> Iterator[Any]:
        """Through a loader of Accelerate's, which moves the batches and marks the last one."""
        prepared = self._prepared
        synchronized = [kind for kind in prepared.rng_types or () if kind != "generator"]
        ours = DataLoaderShard(
            loader.dataset, prepared.device, synchronized, _non_blocking=prepared._non_blocking
        )
        ours.base_dataloader, ours.iteration = loader, prepared.iteration
        yield from ours
        prepared.iteration += 1

    def state(self) -> State:
        return {
            "first_ways": self._first_ways,
            "origin": self._origin,
            "upcoming": self._upcoming,
            "iteration": self._prepared.iteration,
            "seed": getattr(self._sampler, "initial_seed", None),
        }

    def load(self, state: State, *, epoch_ended: bool) -> None:
        self._first_ways, self._prepared.iteration = state["first_ways"], state["iteration"]
        self._upcoming = state["upcoming" if epoch_ended else "origin"]
        if state["seed"] is not None:
            self._sampler.initial_seed = state["seed"]

    def skip_to(self, epoch: int) -> None:
        self._prepared.iteration = epoch

    def adopt(self, place: State, ways: int) -> State:
        generators = place["epoch_start" if place["batch"] else "generators"]
        warm = place["began_warm"] if place["batch"] else self.loader.persistent_workers
        origin = {**generators, "loader": _unsharded(generators["loader"]), "warm": warm}
        return {**self.state(), **place["data"], "first_ways": ways, "origin": origin}

    def evens_to(self, layout: State) -> int:
        """The multiple of samples to which Accelerate pads or cuts an epoch under that layout."""
        evens = layout["ways"] > 1 and (self.drop_last or self._accelerator.even_batches)
        return int(layout["turn"]) if evens and (self.size or self.drop_last) else 1
