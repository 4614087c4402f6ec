"""Keeps the Trainer's global batch and last step on another number of ranks, or says what differs.

The Trainer works its place in the data out from the step. That is right if the global batch stays.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from .. import _batching
from .._batching import Batching
from .._extras import warn
from .._run import Checkpoint

_SAME_ON_ANY_RANKS = ("SeedableRandomSampler", "SequentialSampler")


class Resizing:
    def __init__(self, trainer: Any, start: Callable[[], Checkpoint | None]) -> None:
        self._trainer, self._start = trainer, start
        self._ours: Batching | None = None
        self._held = 0  # the last step, if the epochs no longer give it
        self._plan = trainer.set_initial_training_values
        trainer.set_initial_training_values = self._plan_as_before

    def write(self, folder: Path) -> None:
        if self._ours:
            epochs, steps = self._trainer.args.num_train_epochs, self._trainer.state.max_steps
            self._ours.write(folder, epochs=epochs, steps=steps)

    def end(self) -> None:
        """Gives the script its own accumulation back."""
        if self._ours:
            self._trainer.args.gradient_accumulation_steps = self._ours.given
        self._ours = None

    def _plan_as_before(self, args: Any, loader: Any, *more: Any, **named: Any) -> Any:
        self.end()
        given, start = args.gradient_accumulation_steps, self._start()
        turn = self._trainer.get_total_train_batch_size(args) // given
        if self._trainer.accelerator.split_batches:
            turn = args.train_batch_size
        self._ours, self._held = Batching.as_given(args.world_size, turn, given), 0
        saved, end = _read(start.path, args.world_size) if start else (None, {})
        if start and saved:
            self._follow(saved, end, args)
            if saved.ranks != args.world_size:
                self._tell(saved, start.step, loader)
        before = args.max_steps
        args.max_steps = self._held or before
        try:
            return self._plan(args, loader, *more, **named)
        finally:
            args.max_steps = before

    def _follow(self, saved: Batching, end: dict[str, float], args: Any) -> None:
        assert self._ours
        ours = self._ours.following(saved)
        if self._trainer.is_deepspeed_enabled:
            ours = replace(ours, accumulation=ours.given)
        self._ours, args.gradient_accumulation_steps = ours, ours.accumulation
        # With a larger batch, the epochs would end before the schedule does, or have ended.
        by_epochs = args.max_steps <= 0 and args.num_train_epochs == end["epochs"]
        if by_epochs and ours.global_batch != ours.wanted:
            self._held = int(end["steps"])

    def _tell(self, saved: Batching, step: int, loader: Any) -> None:
        ours = self._ours
        assert ours
        fixed = "DeepSpeed does the accumulation" if self._trainer.is_deepspeed_enabled else None
        parts = [
            _batching.headline(saved.ranks, ours.ranks, step),
            ours.describe("gradient_accumulation_steps", fixed),
            self._place(step * (ours.global_batch - saved.global_batch), loader),
        ]
        if self._held:
            epochs = self._trainer.args.num_train_epochs
            parts.append(f"it still ends at step {self._held}, and so not after {epochs:g} epochs")
        parts.append("the padding of an epoch's last update and the random numbers differ")
        if self._trainer.args.process_index == 0:
            warn("; ".join(parts))

    def _place(self, shift: int, loader: Any) -> str:
        if self._trainer.args.ignore_data_skip:
            return "with ignore_data_skip, the epoch's data starts again"
        if shift:
            harm = "skips" if shift > 0 else "repeats"
            return (
                f"the Trainer finds its place from the step, and {harm} about {abs(shift)} samples"
            )
        sampler = type(getattr(loader, "get_sampler", lambda: None)()).__name__
        if hasattr(loader, "slice_fn") and not hasattr(loader.dataset, "__len__"):
            return "the stream goes on at its place"  # rank 0 reads it for all
        batcher = getattr(getattr(loader, "batch_sampler", None), "batch_sampler", None)
        if {sampler, type(getattr(batcher, "sampler", None)).__name__} & {*_SAME_ON_ANY_RANKS}:
            return "the epoch goes on at its place"
        return "the data may come in another order, so this epoch may repeat and skip samples"


def _read(folder: Path, ranks_now: int) -> tuple[Batching | None, dict[str, float]]:
    saved, end = _batching.read(folder)
    ranks = len(list(folder.glob("epoch_rng_state_*.pth")))
    if saved or ranks in (0, ranks_now) or not (folder / "training_args.bin").is_file():
        return saved, end
    # Of an earlier release, which has left it to the Trainer's own files.
    args = torch.load(folder / "training_args.bin", weights_only=False)
    state = json.loads((folder / "trainer_state.json").read_text())
    turn = state["train_batch_size"] * (1 if args.accelerator_config.split_batches else ranks)
    saved = Batching.as_given(ranks, turn, args.gradient_accumulation_steps)
    return saved, {"epochs": args.num_train_epochs, "steps": state["max_steps"]}
