"""Keeps a fit's global batch and its place on another number of ranks, or says what differs.

Lightning itself counts on from the saved batch, which then stands for another part of the epoch.
"""

from __future__ import annotations

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from .. import _batching
from .._batching import Batching
from .._decks import DistributedDeck, NoDeckError
from .._extras import warn
from .._run import Checkpoint

_COUNTS = ("ready", "started", "processed", "completed")


class Resizing:
    def __init__(self, trainer: Any) -> None:
        self._trainer = trainer
        self._ours: Batching | None = None
        self._saved: Batching | None = None
        self._noted: dict[str, float] = {}
        self._fixed: str | None = None  # why the accumulation cannot follow the ranks
        self._planned = False

    @property
    def _loaders(self) -> list[Any]:
        return list(self._trainer.fit_loop._combined_loader.flattened)

    @property
    def accumulation(self) -> int:
        return self._ours.accumulation if self._ours else int(self._trainer.accumulate_grad_batches)

    def resumed_accumulation(self, saved: int) -> int:
        """The saved one only if the script sets it as it trains, in a hook that is now past."""
        return self.accumulation if self._saved and not self._noted["varies"] else saved

    def plan(self, start: Checkpoint | None) -> None:
        """As soon as there are loaders, since a schedule may ask for the number of steps next."""
        trainer = self._trainer
        if self._planned or trainer.fit_loop._combined_loader is None:
            return
        self._planned = True
        sizes = [_batch_size(one) for one in self._loaders]
        if not all(sizes):
            return
        sharing = getattr(trainer, "distributed_sampler_kwargs", None) or {}
        turn = sum(sizes) * sharing.get("num_replicas", trainer.world_size)
        self._ours = Batching.as_given(trainer.world_size, turn, trainer.accumulate_grad_batches)
        self._saved, self._noted = _batching.read(start.path) if start else (None, {})
        if self._saved:
            self._follow(self._ours, self._saved)
        ranks = self._saved.ranks if self._saved else trainer.world_size
        # After a fit that has ended, there is no place to move to, and nothing else would speak.
        if start and ranks != trainer.world_size and not any(start.path.glob("rank-0-of-*.pt")):
            headline = _batching.headline(ranks, trainer.world_size, start.step)
            self._say(headline, self._ours.describe("accumulate_grad_batches", self._fixed))

    def _say(self, *parts: str) -> None:
        if self._trainer.is_global_zero:
            warn("; ".join(parts))

    def _follow(self, given: Batching, saved: Batching) -> None:
        trainer = self._trainer
        if not trainer.lightning_module.automatic_optimization:
            self._fixed = "the module does its own optimization"
        elif self._noted["varies"]:
            self._fixed = "the script changes the accumulation"
        elif type(trainer.strategy).__name__.startswith("DeepSpeed"):
            self._fixed = "DeepSpeed does the accumulation"
        # OneCycleLR raises at a step beyond its last, to which smaller updates would lead.
        ours = given.following(saved, at_least=bool(self._noted["bounded"]))
        self._ours = replace(ours, accumulation=ours.given) if self._fixed else ours
        trainer.accumulate_grad_batches = self._ours.accumulation

    def write(self, folder: Path) -> None:
        trainer, ours = self._trainer, self._ours
        if ours:
            schedulers = (one.scheduler for one in trainer.lr_scheduler_configs)
            now = trainer.accumulate_grad_batches
            scheduled = any(
                hasattr(one, "get_accumulate_grad_batches") for one in trainer.callbacks
            )
            replace(ours, accumulation=now).write(
                folder,
                varies=bool(self._noted.get("varies")) or scheduled or now != ours.accumulation,
                bounded=any(hasattr(one, "total_steps") for one in schedulers),
                one_order=self._has_one_order(),
                steps=self._steps_in_epoch(now),
            )

    def end(self) -> None:
        """Gives the script its own accumulation back."""
        if self._ours and self._ours.accumulation != self._ours.given:
            self._trainer.accumulate_grad_batches = self._ours.given

    def _steps_in_epoch(self, accumulation: int) -> int:
        steps = self._trainer.num_training_batches / accumulation
        return math.ceil(steps) if math.isfinite(steps) else 0

    def _has_one_order(self) -> bool:
        """Whether an epoch's first samples are the same on any number of ranks."""
        try:
            return len([DistributedDeck(one) for one in self._loaders]) == 1
        except (NoDeckError, AttributeError):
            return False

    def move(self, ranks: int, step: int, *, can_skip: bool) -> bool:
        """From a checkpoint of so many ranks. Returns whether it has set the batch's number."""
        trainer, ours, saved = self._trainer, self._ours, self._saved
        current = trainer.fit_loop.epoch_loop.batch_progress.current
        parts = [_batching.headline(ranks, trainer.world_size, step)]
        moves = bool(ours and saved and can_skip)
        if ours and saved:
            if self._noted["varies"]:
                ours = replace(ours, accumulation=saved.accumulation, wanted=saved.global_batch)
                self._ours = ours
            parts.append(ours.describe("accumulate_grad_batches", self._fixed))
        else:
            parts.append(
                f"the global batch is now {trainer.world_size / ranks:.3g} times as large unless "
                "the script makes up for that, since the batch size was not noted"
            )
        if ours and saved and moves:
            parts.append(self._move(current, ours, saved))
        elif current.completed:
            parts.append(
                f"the epoch goes on as batch {current.completed + 1}, but its data is shared out "
                "anew, so it repeats and skips samples"
            )
        self._say(*parts, *self._other_differences())
        return moves

    def _move(self, current: Any, ours: Batching, saved: Batching) -> str:
        done = current.completed * saved.turn
        updates, repeated = divmod(done, ours.global_batch)
        for name in _COUNTS:
            setattr(current, name, updates * ours.accumulation)
        epoch = f"epoch {self._trainer.current_epoch}"
        if not done:
            return f"{epoch} begins"
        text = f"{epoch} goes on after {done} of its samples"
        if not (self._noted["one_order"] and self._has_one_order()):
            return (
                f"{text}, but may repeat and skip some, since only one loader with PyTorch's "
                "DistributedSampler keeps its order"
            )
        return f"{text}, and repeats {repeated} of them" if repeated else text

    def _other_differences(self) -> list[str]:
        trainer, found = self._trainer, []
        then, now = self._noted.get("steps"), self._steps_in_epoch(self.accumulation)
        if then and then != now:
            found.append(
                f"an epoch has {now} steps and not {then}, which shifts a schedule by steps"
            )
        found += [
            f"{name} still counts each rank's batches"
            for name in ("val_check_interval", "limit_train_batches")
            if type(getattr(trainer, name)) is int
        ]
        return [*found, "the padding of an epoch's last update and the random numbers differ"]


def _batch_size(loader: Any) -> int:
    batcher = getattr(loader, "batch_sampler", None)
    return getattr(loader, "batch_size", None) or getattr(batcher, "batch_size", None) or 0
