"""The place in the data of torchdata's StatefulDataLoader."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

from . import _streams
from ._extras import needs, warn
from ._feed import Feed, State, seed_aside
from ._orders import drawing_only

with needs("torch", "torchdata"):
    from torchdata.stateful_dataloader import StatefulDataLoader


class StatefulFeed(Feed):
    _SAVES_SAMPLERS = True

    def __init__(self, loader: Any) -> None:
        if not isinstance(loader, StatefulDataLoader):
            raise TypeError(
                f"loader is a {type(loader).__name__}, which cannot save its place in the data; "
                "use torchdata.stateful_dataloader.StatefulDataLoader, which takes DataLoader's "
                "arguments"
            )
        if loader.num_workers and not loader.in_order:
            warn("with in_order=False, a resume may repeat or skip batches; leave it out")
        super().__init__(loader)

    def start(self) -> Iterator[Any]:
        return iter(self.loader)

    def is_last(self, done: int) -> bool:
        return done == self.length()

    def shape(self) -> State:
        return {**super().shape(), "loader workers": self.loader.num_workers}

    def state(self) -> State:
        state: State = self.loader.state_dict()
        return state

    def prepare(self, state: State, *, mid_epoch: bool) -> None:
        """Between epochs, it replays the end of the last one, for what outlasts an epoch."""
        loader = self.loader
        if mid_epoch:
            return
        if not self.is_stream:
            # Left to itself the loader would drop this iterator unstarted, and a lazy sampler such
            # as StatefulDistributedSampler would apply its place to the next epoch, skipping it.
            loader.load_state_dict({**state, "_iterator_finished": False})
            next(iter(loader), None)
        elif _streams.can_seek(state):
            _streams.finish(loader, state)
        elif loader.persistent_workers:
            iter(loader)  # the next epoch must find its workers running

    def resume(self, state: State, done: int) -> Iterator[Any]:
        if not self.is_stream:
            return self._resume_indexed(state, done)
        replays = not _streams.can_seek(state)
        if not replays:
            self.loader.load_state_dict(state)
        with seed_aside(self.loader, self.began_warm):
            batches: Iterator[Any] = iter(self.loader)
        if replays:
            if self.speaks:
                _streams.warn_of_replay(done)
            _drop(batches, done)
        else:
            _streams.warn_of_ended_workers(state)
        return batches

    def _resume_indexed(self, state: State, done: int) -> Iterator[Any]:
        loader = self.loader
        loader.load_state_dict(state)
        # Workers that start ask for the order twice, and use the second.
        draws = 2 if loader.num_workers and not self.began_warm else 1
        with seed_aside(loader, self.began_warm), drawing_only(loader, draws):
            batches: Any = iter(loader)
            if not loader.num_workers and isinstance(batches._sampler_iter, itertools.islice):
                # A batch sampler without state would draw when the generators have moved on.
                batches._sampler_iter = iter(batches._index_sampler)
                _drop(batches._sampler_iter, done)
        return iter(batches)


def _drop(items: Iterator[Any], count: int) -> None:
    next(itertools.islice(items, count, count), None)
