"""The place in fit()'s data, and the way back to it.

Keras resumes only at an epoch's head, and then with the order of the first epoch. No callback comes
between two batches either, so this stands around the generator that gives an epoch's steps.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

from . import _random

Step = tuple[int, int, Iterator[Any]]  # its first and last number, and where it takes batches from


@dataclass
class Epoch:
    random_at_start: bytes
    generators: dict[str, Any] = field(default_factory=dict)  # a DataLoader's own, at the start
    random_at_end: bytes = b""
    steps: int = 0
    batches: int = 0


class Place:
    def __init__(self, iterator: Any, before_step: Callable[[], None]) -> None:
        self._iterator = iterator
        self._adapter = iterator.data_adapter
        self._before_step = before_step
        self._enumerate = iterator._enumerate_iterator
        self._end_epoch = self._adapter.on_epoch_end
        self._epochs: list[Epoch] = []
        self._saved: dict[str, Any] | None = None
        # Such data has a state that only the same calls, with the same random numbers, bring back.
        self._has_past = bool(iterator.steps_per_epoch) or hasattr(self._adapter, "py_dataset")
        iterator._enumerate_iterator = self._steps

    def state_dict(self) -> dict[str, Any]:
        return {"epochs": [vars(one) for one in self._epochs], "size": self._iterator._num_batches}

    def load_state_dict(self, state: dict[str, Any], *, ended: bool) -> None:
        """Takes effect as the epoch begins, which is a new one if the saved fit() had ended."""
        epochs = [*state["epochs"], vars(Epoch(_random.capture()))] if ended else state["epochs"]
        self._saved = {**state, "epochs": epochs}

    def steps_left(self, later_epochs: int) -> int | None:
        """From the one that is about to begin, or None until the data's length is known."""
        batches = self._iterator.num_batches
        if not batches:
            return None
        steps = math.ceil(batches / self._iterator.steps_per_execution)
        return int(steps * (later_epochs + 1) - self._epochs[-1].steps)

    def _steps(self) -> Iterator[Step]:
        saved, self._saved = self._saved, None
        steps = self._go_back(saved) if saved else self._begin_epoch()
        epoch = self._epochs[-1]
        self._adapter.on_epoch_end = self._note_end
        for first, last, batches in steps:
            # At the end of data that has no length, a resume would find the epoch empty.
            endless = not (self._iterator.steps_per_epoch or self._adapter.num_batches)
            ahead = list(islice(batches, int(endless)))
            if ahead or not endless:
                self._before_step()
            epoch.steps += 1
            yield first, last, _counted(chain(ahead, batches), epoch)

    def _begin_epoch(self) -> Iterator[Step]:
        if self._epochs and not self._has_past:
            self._epochs[-1] = Epoch(b"")
        generators = _random.with_torch("_generators")
        own = {path: generators.capture(one) for path, one in self._generators().items()}
        self._epochs.append(Epoch(self._capture(), own))
        return self._enumerate()  # type: ignore[no-any-return]

    def _note_end(self) -> None:
        self._epochs[-1].random_at_end = self._capture()
        self._end_epoch()

    def _capture(self) -> bytes:
        """A state that has not changed is kept once."""
        now = _random.capture()
        before = self._epochs[-1] if self._epochs else Epoch(b"")
        return next(
            one for one in (before.random_at_end, before.random_at_start, now) if one == now
        )

    def _generators(self) -> dict[str, Any]:
        loader = getattr(self._adapter, "_dataloader", None)
        if loader is None:
            return {}
        return dict(_random.with_torch("_generators").of_loader(loader, saves_samplers=False))

    def _go_back(self, saved: dict[str, Any]) -> Iterator[Step]:
        self._epochs = [Epoch(**one) for one in saved["epochs"]]
        *earlier, current = self._epochs
        length = self._iterator.steps_per_epoch
        for epoch in earlier:
            if length:  # one pass over the data may span several epochs
                steps = self._replay(epoch, reads=length != self._iterator._num_batches)
                self._restore(epoch.random_at_end)
                deque(steps, maxlen=0)
            else:
                self._restore(epoch.random_at_start)
                self._adapter.on_epoch_begin()
                self._restore(epoch.random_at_end)
                self._end_epoch()
        self._iterator._num_batches = saved["size"]
        return self._replay(current, reads=True)

    def _replay(self, epoch: Epoch, *, reads: bool) -> Iterator[Step]:
        """Returns the epoch's other steps."""
        self._restore(epoch.random_at_start)
        for path, generator in self._generators().items():
            if path in epoch.generators:
                _random.with_torch("_generators").restore(generator, epoch.generators[path])
        steps: Iterator[Step] = self._enumerate()
        for _, _, batches in deque(islice(steps, epoch.steps), maxlen=1):
            deque(islice(batches, epoch.batches if reads else 0), maxlen=0)
        return steps

    @staticmethod
    def _restore(state: bytes) -> None:
        if state:
            _random.restore(state)


def _counted(batches: Iterator[Any], epoch: Epoch) -> Iterator[Any]:
    for batch in batches:
        epoch.batches += 1
        yield batch
