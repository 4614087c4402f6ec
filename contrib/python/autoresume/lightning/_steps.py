"""Counts a fit's optimizer steps, also those that Lightning does not see."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from torch.optim.optimizer import register_optimizer_step_post_hook


class Steps:
    """`global_step` stands still if a module steps a bare optimizer, as SAM does. Going by it
    alone, such a training would never be asked to save."""

    def __init__(self, trainer: Any) -> None:
        self._trainer = trainer
        self._stepped: set[Any] = set()  # in this batch
        self.unseen = 0

    @property
    def count(self) -> int:
        return int(self._trainer.global_step) + self.unseen

    @property
    def _is_manual(self) -> bool:
        return not self._trainer.lightning_module.automatic_optimization

    def total(self) -> float:
        """The step at which the fit will end, or infinity.

        Lightning's own estimate takes every epoch to have had today's length and accumulation.
        """
        trainer = self._trainer
        end = math.inf if trainer.max_steps < 0 else trainer.max_steps + self.unseen
        length, epochs = trainer.num_training_batches, trainer.max_epochs
        if epochs is None or epochs < 0 or math.isinf(length):
            return end
        rest = length - trainer.fit_loop.epoch_loop.batch_progress.current.completed
        later = epochs - trainer.current_epoch - 1
        if self._is_manual:  # any number of steps for a batch
            done = trainer.fit_loop.epoch_loop.batch_progress.total.completed
            to_come = round((rest + later * length) * self.count / done) if done else math.inf
        else:
            each = trainer.accumulate_grad_batches
            to_come = (later + 1) * math.ceil(length / each) - (length - rest) // each
        return min(end, self.count + to_come)

    def resume_at(self, step: int) -> None:
        if self._is_manual:
            self.unseen = max(0, step - self._trainer.global_step)

    @contextmanager
    def watching(self) -> Iterator[None]:
        if not self._is_manual:
            yield
            return
        with register_optimizer_step_post_hook(lambda optimizer, *_: self._stepped.add(optimizer)):
            yield

    @contextmanager
    def batch(self) -> Iterator[None]:
        before = self._trainer.global_step
        self._stepped.clear()
        yield
        if self._trainer.global_step == before and any(map(self._trains_module, self._stepped)):
            self.unseen += 1

    def _trains_module(self, optimizer: Any) -> bool:
        """An inner loop's optimizer, on copies or on inputs, ends no accumulation."""
        updated = {id(one) for group in optimizer.param_groups for one in group["params"]}
        return any(id(one) in updated for one in self._trainer.lightning_module.parameters())
