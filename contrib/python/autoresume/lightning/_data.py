"""The place in an epoch's data, and the way back to it.

Lightning counts on from the saved batch, but starts the loaders anew: it would train on the head of
another order, and never on the rest of this one.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import Any

from torch import Generator
from torch.utils.data import DataLoader, IterableDataset

from .. import _generators, _random


class Place:
    """Remembers what an epoch's order was drawn from. One for each rank."""

    def __init__(self, fit_loop: Any) -> None:
        self._loop = fit_loop
        # A loader with workers shuffles as it starts, and one without at its first batch.
        self.at_start: dict[str, Any] = {}
        self.at_first_batch: dict[str, Any] = {}

    @property
    def _loaders(self) -> list[Any]:
        return list(self._loop._combined_loader.flattened)

    @property
    def _validation_loaders(self) -> list[Any]:
        combined = self._loop.epoch_loop.val_loop._combined_loader
        return [] if combined is None else list(combined.flattened)

    @property
    def _done(self) -> int:
        return int(self._loop.epoch_loop.batch_progress.current.completed)

    def _own_generators(self) -> dict[str, Any]:
        found = {}
        for index, loader in enumerate(self._loaders):
            own = _generators.of_loader(loader, saves_samplers=hasattr(loader, "state_dict"))
            found.update({f"{index}.{path}": one for path, one in own.items()})
        return found

    def _generators_of_release_0_2(self) -> list[Generator]:
        """It saved these, as a list."""
        owners = []
        for loader in self._loaders:
            sampler = getattr(getattr(loader, "batch_sampler", None), "sampler", None)
            sampler = getattr(loader, "sampler", None) if sampler is None else sampler
            owners += [
                loader,
                sampler,
                getattr(getattr(sampler, "dataset", None), "_sampler", None),
            ]
        found = (getattr(owner, "generator", None) for owner in owners)
        return [one for one in found if isinstance(one, Generator)]

    def capture(self) -> dict[str, Any]:
        return {
            "global": _random.capture(),
            "own": {path: _generators.capture(one) for path, one in self._own_generators().items()},
            "warm": any(map(_is_warm, self._loaders)),
        }

    def _restore(self, state: dict[str, Any]) -> None:
        _random.restore(state["global"])
        if isinstance(state["own"], list):
            for generator, saved in zip(self._generators_of_release_0_2(), state["own"]):
                generator.set_state(saved)
            return
        for path, generator in self._own_generators().items():
            if path in state["own"]:
                _generators.restore(generator, state["own"][path])

    @property
    def has_indices(self) -> bool:
        return all(map(_has_indices, self._loaders))

    @property
    def is_unsure(self) -> bool:
        """Until its first batch, a stateful sampler may still give its place in the last epoch."""
        return not self._done and all(map(_knows_its_place, self._loaders))

    def state_dict(self) -> dict[str, Any]:
        state: dict[str, Any] = {
            "at_start": self.at_start,
            "at_first_batch": self.at_first_batch if self._done else None,
            "now": self.capture(),
            "validation_warm": [_is_warm(one) for one in self._validation_loaders],
        }
        if self._done and all(map(_knows_its_place, self._loaders)):
            # Lightning keeps only rank 0's, and loses the batch that it has fetched ahead.
            state["loaders"] = [loader.state_dict() for loader in self._loaders]
            state["ahead"] = list(getattr(self._loop._data_fetcher, "batches", []))
        return state

    def go_back(self, state: dict[str, Any]) -> None:
        """Call it once the samplers know their epoch."""
        self.at_start, self.at_first_batch = state["at_start"], state["at_first_batch"]
        self._warm_validation(state["validation_warm"])
        if "loaders" in state:
            self._load(state["loaders"], state["ahead"])
        elif self.has_indices:
            self._skip_indices()
        else:
            self._replay()
        self._restore(state["now"])

    def _warm_validation(self, were_warm: list[bool]) -> None:
        """Persistent workers draw a seed as they start, which they would now do a second time."""
        if any(were_warm) and not self._validation_loaders:
            self._loop.trainer.validating = True
            self._loop.epoch_loop.val_loop.setup_data()
            self._loop.trainer.training = True
        for loader, was_warm in zip(self._validation_loaders, were_warm):
            if was_warm and not _is_warm(loader):
                iter(loader)

    def _start(self) -> None:
        for loader in self._loaders:
            if isinstance(loader, DataLoader):
                loader._iterator = None
                if self.at_start["warm"] and loader.persistent_workers:
                    iter(loader)  # only the start of its workers draws their seed
        self._restore(self.at_start)
        iter(self._loop._data_fetcher)

    def _load(self, states: list[Any], ahead: list[Any]) -> None:
        fetcher = self._loop._data_fetcher
        for loader, state in zip(self._loaders, states):
            loader.load_state_dict(state)
        with _replaced(fetcher, "prefetch_batches", 0):
            iter(fetcher)
        for loader, state in zip(self._loaders, states):
            # torchdata counts twice what it skips in a plain stream, so the next resume would
            # skip too much.
            if isinstance(loader, DataLoader) and "_num_yielded" in state:
                vars(loader._iterator)["_num_yielded"] = state["_num_yielded"]
        fetcher.batches = ahead
        fetcher.fetched = self._done + len(ahead)

    def _done_of(self, loader: Any) -> int:
        """The shorter of several loaders starts over, or stays at its end."""
        if self._done and self._loop._combined_loader._mode == "max_size_cycle":
            return (self._done - 1) % len(loader) + 1
        return self._done

    def _skip_indices(self) -> None:
        orders = []
        with ExitStack() as stack:
            for loader in self._loaders:
                name = "sampler" if loader.batch_sampler is None else "batch_sampler"
                orders.append(_Rest(getattr(loader, name), self._done_of(loader)))
                stack.enter_context(_replaced(loader, name, orders[-1]))
            self._start()
        if self._done:
            self._restore(self.at_first_batch)
        for order in orders:
            order.skip_now()
        self._loop._data_fetcher.fetched = self._done

    def _replay(self) -> None:
        fetcher = self._loop._data_fetcher
        self._start()
        if self._done:
            self._restore(self.at_first_batch)
        # With a dataloader_iter step, the fetcher hands out an iterator in place of a batch.
        batches = fetcher if hasattr(fetcher, "batches") else next(fetcher)
        for _ in range(self._done):
            next(batches, None)


def _is_warm(loader: Any) -> bool:
    return getattr(loader, "_iterator", None) is not None


def _has_indices(loader: Any) -> bool:
    return (
        isinstance(loader, DataLoader)
        and type(loader).__iter__.__module__.startswith(("torch.", "torchdata."))
        and not isinstance(loader.dataset, IterableDataset)
        and hasattr(loader._index_sampler, "__len__")
        and len(loader) > 0
    )


def _knows_its_place(loader: Any) -> bool:
    """A StatefulDataLoader only counts what a plain sampler has given, and draws another order."""
    if not hasattr(loader, "load_state_dict"):
        return False
    if not _has_indices(loader):
        return True
    parts = (loader.dataset, loader.sampler, loader.batch_sampler)
    return any(hasattr(part, "load_state_dict") for part in parts)


@contextmanager
def _replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    """Goes by the dictionary, since a DataLoader refuses a new sampler."""
    before = vars(owner).get(name)
    vars(owner)[name] = value
    try:
        yield
    finally:
        vars(owner)[name] = before


class _Rest:
    """A sampler without its first batches, until `skip_now`. Persistent workers keep it."""

    def __init__(self, sampler: Any, count: int) -> None:
        self.__wrapped__ = sampler  # under this name, its generators are still found
        self._count = count
        self._head: Iterator[Any] = iter(())

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    def __len__(self) -> int:
        return len(self.__wrapped__)

    def __iter__(self) -> Iterator[Any]:
        indices = iter(self.__wrapped__)
        self._head = islice(indices, self._count)
        return self._after(self._head, indices)

    @staticmethod
    def _after(head: Iterator[Any], indices: Iterator[Any]) -> Iterator[Any]:
        deque(head, maxlen=0)
        yield from indices

    def skip_now(self) -> None:
        """A loader without workers has not asked yet, and its sampler would shuffle too late."""
        deque(self._head, maxlen=0)
        self._count = 0
