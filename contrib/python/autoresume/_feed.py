"""What a loop needs to know about its data loader, whichever framework made it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.utils.data import IterableDataset

from . import _generators

State = dict[str, Any]


class Feed(ABC):
    """A loader that can go back to a place.

    The loop first puts the generators back to where they stood as the epoch began, so that any
    sampler draws the same order again, and afterwards to where they stood at the save.
    """

    _SAVES_SAMPLERS = False

    def __init__(self, loader: Any) -> None:
        self.loader = loader  # PyTorch's own, under any wrapper
        self.is_stream = isinstance(loader.dataset, IterableDataset)
        self.speaks = False  # one rank speaks for all
        self.began_warm = False  # whether persistent workers were there as the epoch began

    @abstractmethod
    def start(self) -> Iterator[Any]:
        """A whole epoch."""

    @abstractmethod
    def is_last(self, done: int) -> bool:
        """Whether the epoch is known to have no batch after `done`."""

    @abstractmethod
    def state(self) -> State: ...

    @abstractmethod
    def prepare(self, state: State, *, mid_epoch: bool) -> None:
        """The part of a resume that may disturb the generators, before the loop begins."""

    @abstractmethod
    def resume(self, state: State, done: int) -> Iterator[Any]:
        """The rest of the epoch, with its order already drawn."""

    def skip_to(self, epoch: int) -> None:  # noqa: B027
        """In place of a resume, when there is no saved place that fits this loader."""

    def keeps_draws(self, *, mid_epoch: bool) -> bool:
        """Whether the data set's own random numbers resume too. A worker's are out of reach."""
        return not (self.loader.num_workers and (mid_epoch or self.loader.persistent_workers))

    def is_warm(self) -> bool:
        return bool(self.loader.persistent_workers) and self.loader._iterator is not None

    def length(self) -> int | None:
        """This rank's batches in an epoch."""
        try:
            return len(self.loader)
        except TypeError:
            return None

    def shape(self) -> State:
        """What must stay the same for a place to keep its meaning."""
        return {"batches in an epoch": self.length()}

    def generators(self) -> dict[str, Any]:
        """Those of the loader, its samplers and its data set, by the path that leads to them."""
        return _generators.of_loader(self.loader, saves_samplers=self._SAVES_SAMPLERS)


@contextmanager
def seed_aside(loader: Any, wanted: bool) -> Iterator[None]:
    """Starting workers draws their seed. An epoch that found them running drew none."""
    own = loader.generator
    if wanted:
        loader.generator = torch.Generator()
    try:
        yield
    finally:
        loader.generator = own
