"""The place in the data of a loader that Accelerate has prepared."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

from accelerate import Accelerator, skip_first_batches  # type: ignore[import-untyped]
from accelerate.data_loader import (  # type: ignore[import-untyped]
    BatchSamplerShard,
    DataLoaderDispatcher,
    DataLoaderShard,
)
from torch.utils.data import BatchSampler

from . import _streams
from ._feed import Feed, State, seed_aside
from ._orders import drawing_only


class PreparedFeed(Feed):
    """Such a loader reads one batch ahead. A resume therefore fetches the last trained batch again
    and drops it, which leaves the loader and its sampler as they were at the save."""

    def __init__(self, prepared: Any, accelerator: Accelerator) -> None:
        if not isinstance(prepared, (DataLoaderShard, DataLoaderDispatcher)):
            raise TypeError(
                f"loader is a {type(prepared).__name__} that Accelerate has not prepared; "
                "give the one that accelerator.prepare() returned"
            )
        super().__init__(prepared.base_dataloader)
        self._prepared = self._current = prepared
        self._dispatches = isinstance(prepared, DataLoaderDispatcher)
        # A dispatcher's state for several ranks is ahead of what they have trained on.
        self._seeks = bool(
            self.is_stream
            and prepared.use_stateful_dataloader
            and not (self._dispatches and accelerator.num_processes > 1)
        )
        self.forget_state()

    def start(self) -> Iterator[Any]:
        self._current = self._prepared
        return iter(self._prepared)

    def is_last(self, done: int) -> bool:
        return bool(self._current.end_of_dataloader)

    def shape(self) -> State:
        workers = {"loader workers": self.loader.num_workers} if self.is_stream else {}
        return {"batches in an epoch": super().length(), **workers}

    def dispatch_layout(self) -> State | None:
        """As a deck's, if rank 0 reads the batches of all."""
        if not self._dispatches:
            return None
        size = self.loader.batch_size or getattr(self.loader.batch_sampler, "batch_size", None)
        ways = self._prepared.state.num_processes
        turn = (1 if self._prepared.split_batches else ways) * (size or 1)
        return {"size": size, "ways": ways, "turn": turn, "workers": self.loader.num_workers}

    def length(self) -> int | None:
        try:
            return len(self._prepared)
        except TypeError:
            return None

    def state(self) -> State:
        return {
            "iteration": self._prepared.iteration,
            "seed": getattr(self._prepared.get_sampler(), "initial_seed", None),
            "stream": self._prepared.state_dict() if self._seeks else None,
        }

    def keeps_draws(self, *, mid_epoch: bool) -> bool:
        return not mid_epoch and super().keeps_draws(mid_epoch=False)

    def skip_to(self, epoch: int) -> None:
        self.forget_state()
        self._prepared.iteration = epoch

    def prepare(self, state: State, *, mid_epoch: bool) -> None:
        self.skip_to(state["iteration"])
        if state["seed"] is not None:
            self._prepared.get_sampler().initial_seed = state["seed"]
        if self._has_stream(state):
            if not mid_epoch:
                _streams.finish(self.loader, state["stream"])
        elif self.loader.persistent_workers and (not mid_epoch or self._skips_indices()):
            iter(self.loader)  # the next epoch must find its workers running

    def resume(self, state: State, done: int) -> Iterator[Any]:
        if self._has_stream(state):
            return self._seek(state["stream"])
        if self._skips_indices():
            self._prepared.set_epoch(self._prepared.iteration)
            self._current = skip_first_batches(self._prepared, done - 1)
            self._current.iteration = self._prepared.iteration
            return self._then_next_epoch(self._drop_first(self._current))
        if self.speaks:
            _streams.warn_of_replay(done)
        before = self._prepared.skip_batches
        self._prepared.skip_batches = before + done - 1
        try:
            return self._drop_first(self._prepared)
        finally:
            self._prepared.skip_batches = before

    def _has_stream(self, state: State) -> bool:
        return self._seeks and state["stream"] is not None and _streams.can_seek(state["stream"])

    def _skips_indices(self) -> bool:
        """Whether skip_first_batches gives the very batches that were left.

        It miscounts for a dispatcher, and fails with batch_size=None. And it asks for the order
        later than the epoch did, which matters to a sampler that draws in iter() itself.
        """
        batches = self.loader.batch_sampler
        if batches is None and isinstance(self.loader.sampler, BatchSampler):
            batches = self.loader.sampler
        lazy = batches is not None and (
            isinstance(batches, BatchSamplerShard) or inspect.isgeneratorfunction(batches.__iter__)
        )
        return lazy and not (self.is_stream or self._dispatches)

    def forget_state(self) -> None:
        """`prepare` has begun an epoch already, and `load_state` gives all ranks rank 0's place."""
        if self._prepared.use_stateful_dataloader:
            self.loader.load_state_dict({})
            self.loader.next_iter_state = None

    def _seek(self, stream: State) -> Iterator[Any]:
        self.loader.load_state_dict(stream)
        self._prepared.set_epoch(self._prepared.iteration)
        self._prepared.dl_state_dict = stream
        with seed_aside(self.loader, self.began_warm):
            self.loader.state_dict()  # applies it, and starts the workers
        if stream["_iterator_finished"]:
            return self._then_next_epoch(iter(()))
        _streams.warn_of_ended_workers(stream)
        return iter(self._prepared)

    def _drop_first(self, prepared: Any) -> Iterator[Any]:
        batches: Iterator[Any] = iter(prepared)
        loader = prepared.base_dataloader
        once = drawing_only(loader, 1) if self.began_warm and not self.is_stream else nullcontext()
        with seed_aside(loader, self.began_warm), once:
            next(batches, None)
        return batches

    def _then_next_epoch(self, batches: Iterator[Any]) -> Iterator[Any]:
        yield from batches
        self._prepared.iteration += 1
