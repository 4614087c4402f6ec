"""One call of fit(): polls between its batches, saves, and puts a resumed loop back as it was.

Lightning has no hook between two batches. `on_train_batch_end` comes before the validation and the
end of the epoch, which a resume from there leaves out, and `on_train_batch_start` comes after the
next batch is drawn. So this wraps methods of the loops, for the length of the call.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import torch

from .. import _gradients, _optimizers, _random
from .._together import failing_together
from .._trainers import Training
from ._data import Place
from ._freezing import Freezing
from ._resizing import Resizing
from ._steps import Steps

CHECKPOINT = "last.ckpt"
# What ModelCheckpoint knows between two batches, and leaves out of its state.
_SAVERS_MEMORY = ("_last_global_step_saved", "_defer_save_until_validation")


def _is_a(one: Any, kind: str) -> bool:
    """By name, since each of Lightning's import names has its own classes."""
    return any(base.__name__ == kind for base in type(one).__mro__)


class Fit:
    _freezing: Freezing  # from after on_train_start, which every attempt runs

    def __init__(self, trainer: Any, callback: Any, training: Training, every: int | None) -> None:
        self._trainer = trainer
        self._callback = callback
        self.training = training
        self._every = every
        self._loop = trainer.fit_loop
        self._place = Place(self._loop)
        self._steps = Steps(trainer)
        self._resizing = Resizing(trainer)
        self._resumed: dict[str, Any] | None = None  # until the loop is back in its place
        self._resized: dict[str, Any] | None = None  # rank 0's, if the number of ranks changed
        self._skips = False  # to its place in the data, after such a change
        self._polled = self._seen = -1
        self._wrapped: list[tuple[Any, str]] = []
        self._wrap(self._loop, "run", self._run)
        self._wrap(self._loop, "setup_data", self._set_up_data)
        self._wrap(self._loop, "on_run_start", self._start_training)
        self._wrap(self._loop, "_load_combined_loader_states", self._before_loaders_start)
        self._wrap(self._loop.epoch_loop, "on_run_start", self._start_epoch)
        self._wrap(self._loop.epoch_loop, "advance", self._advance)
        self._wrap(trainer._checkpoint_connector, "restore_optimizers", self._load_optimizers)

    def _wrap(self, owner: Any, name: str, wrapper: Callable[..., None]) -> None:
        original = getattr(owner, name)

        def call(*args: Any) -> None:
            # The Tuner's trial runs use the same loops, with other callbacks.
            ours = self._callback in self._trainer.callbacks
            (partial(wrapper, original) if ours else original)(*args)

        setattr(owner, name, call)
        self._wrapped.append((owner, name))

    def close(self) -> None:
        for owner, name in self._wrapped:
            delattr(owner, name)
        self._resizing.end()
        self.training.leave()

    def _set_up_data(self, set_up: Callable[[], None]) -> None:
        set_up()
        self._resizing.plan(self.training.start)

    def _rank_file(self, folder: Path, kind: str = "rank") -> Path:
        return folder / f"{kind}-{self._trainer.global_rank}-of-{self._trainer.world_size}.pt"

    def _load_optimizers(self, load: Callable[[], None]) -> None:
        start = self.training.start
        with _optimizers.loading(start.path, self._trainer.optimizers) if start else nullcontext():
            load()

    def _run(self, run: Callable[[], None]) -> None:
        start = self.training.start
        if start and self._trainer.global_step < start.step and (start.path / CHECKPOINT).exists():
            # LearningRateFinder and BatchSizeFinder put back what there was before the resume.
            self._trainer._checkpoint_connector.restore(start.path / CHECKPOINT, False)
            self._steps.resume_at(start.step)
        self._polled = self._seen = first = self._steps.count
        self._read_own_state()
        if self.training.check_finished():
            self._trainer.should_stop = True
        with warnings.catch_warnings(), self._steps.watching():
            if self._resumed or self._skips:
                warnings.filterwarnings("ignore", "You're resuming from a checkpoint that ended")
            run()
        # After every on_train_end, which may change the weights and is not called again.
        step = self._steps.count
        if step > first and self.training.wants_last_checkpoint:
            self.training.save(step, self._write_with_end, last=True)
        elif step == first and start and self._rank_file(start.path, "end").is_file():
            self._end_as_before(self._rank_file(start.path, "end"))
        self.training.finish()

    def _read_own_state(self) -> None:
        start = self.training.start
        if start and self._rank_file(start.path).is_file():
            self._resumed = self._read_state(self._rank_file(start.path))
        elif start and (first := next(start.path.glob("rank-0-of-*.pt"), None)):
            self._resized = self._read_state(first)
            self._resize(int(first.stem.rpartition("-")[2]), start.step)

    def _read_state(self, path: Path) -> dict[str, Any]:
        state: dict[str, Any] = torch.load(path, "cpu", weights_only=False)
        if "freezing" in state:
            return state
        # Release 0.2.0 noted less, and its gradients by name.
        named = enumerate(self._trainer.lightning_module.named_parameters())
        gradients = {index: state["gradients"].get(name) for index, (name, _) in named}
        state["gradients"] = {index: one for index, one in gradients.items() if one is not None}
        state["place"].setdefault("validation_warm", [])
        return {"freezing": {}, "should_stop": False, "savers": {}, **state}

    def _resize(self, ranks: int, step: int) -> None:
        self._loop.setup_data()
        if self._loop._combined_loader is not None:
            self._skips = self._resizing.move(ranks, step, can_skip=self._place.has_indices)

    def _start_training(self, start: Callable[[], None]) -> None:
        start()
        self._freezing = Freezing(self._trainer.lightning_module)

    def _before_loaders_start(self, load_states: Callable[[], None]) -> None:
        if not (self._resumed or (self._resized and self._place.has_indices)):
            load_states()
        self._loop._combined_loader_states_to_load = []
        self._place.at_start = self._place.capture()

    def _start_epoch(self, start: Callable[[Any], None], fetcher: Any) -> None:
        before, iterator = self._place.capture(), fetcher.combined_loader._iterator
        start(fetcher)
        if fetcher.combined_loader._iterator is not iterator:
            self._place.at_start = before
        self._place.at_first_batch = {}

    def _advance(self, advance: Callable[[Any], None], fetcher: Any) -> None:
        if self._resumed:
            self._go_back(self._resumed)
        elif self._resized and self._skips:
            self._go_on_resized(self._resized)
        elif self._resized:
            self._redo_epoch_start(self._resized)
        self._resumed = self._resized = None
        if not self._place.at_first_batch:
            self._place.at_first_batch = self._place.capture()
        step = self._steps.count
        self.training.run._offer_total(self._steps.total())
        # The step stands still while gradients add up, also under manual optimization.
        if step != self._seen and self._is_good_place():
            self._poll(step)
        self._seen = step
        with self._steps.batch():
            advance(fetcher)

    def _is_good_place(self) -> bool:
        if self._loop.epoch_loop._should_accumulate():
            return False
        only_place = self._trainer.num_training_batches <= self._trainer.accumulate_grad_batches
        return only_place or not self._place.is_unsure

    def _poll(self, step: int) -> None:
        due = self._every and step // self._every > self._polled // self._every
        self._polled = step
        if self.training.poll(step) or due:
            self.training.save(step, self._write_with_place, last=False)

    def _write_with_place(self, folder: Path) -> None:
        self._write_checkpoint(folder)
        torch.save(self._own_state(), self._rank_file(folder))

    def _write_with_end(self, folder: Path) -> None:
        """What the lines after fit() go by: a search reads the metrics, and the next fold draws."""
        self._write_checkpoint(folder)
        state = {"metrics": dict(self._trainer.callback_metrics), "random": _random.capture()}
        state["logged"] = dict(self._trainer.logged_metrics)
        torch.save(state, self._rank_file(folder, "end"))

    def _end_as_before(self, path: Path) -> None:
        state = torch.load(path, "cpu", weights_only=False)
        self._trainer.callback_metrics.update(state["metrics"])
        self._trainer.logged_metrics.update(state.get("logged", {}))
        _random.restore(state["random"])
        self._end_restart()  # or a second fit() would take itself for a resumed one

    def _end_restart(self) -> None:
        epoch_loop = self._loop.epoch_loop
        for loop in (self._loop, epoch_loop, epoch_loop.val_loop):
            loop.on_iteration_done()

    def _write_checkpoint(self, folder: Path) -> None:
        strategy = self._trainer.strategy
        writer = strategy.checkpoint_io
        # AsyncCheckpointIO would still be writing after the commit.
        if _is_a(writer, "AsyncCheckpointIO"):
            strategy.checkpoint_io = writer.checkpoint_io
        try:
            # A barrier follows the write.
            with failing_together(strategy, "save_checkpoint"):
                self._trainer.save_checkpoint(folder / CHECKPOINT, weights_only=False)
        finally:
            strategy.checkpoint_io = writer
        if self._trainer.is_global_zero:
            _optimizers.note_types(folder, self._trainer.optimizers)
            self._resizing.write(folder)

    def _own_state(self) -> dict[str, Any]:
        """What Lightning's checkpoint lacks."""
        trainer = self._trainer
        # One optimizer may be adding up while another has stepped.
        several = len(trainer.optimizers) > 1 or self._steps.unseen
        parameters = trainer.lightning_module.parameters() if several else ()
        return {
            "place": self._place.state_dict(),
            "accumulate": trainer.accumulate_grad_batches,  # on_train_epoch_start may have set it
            "freezing": self._freezing.changes(),
            "metrics": dict(trainer.callback_metrics),
            "gradients": _gradients.capture(parameters),
            "should_stop": trainer.should_stop,  # an early stop that waits for min_epochs
            "savers": {
                one.state_key: {key: vars(one)[key] for key in _SAVERS_MEMORY if key in vars(one)}
                for one in trainer.checkpoint_callbacks
            },
        }

    def _redo_epoch_start(self, state: dict[str, Any]) -> None:
        trainer = self._trainer
        # It puts its scheduler in place in this hook, which a resume inside an epoch leaves out.
        for one in trainer.callbacks:
            if _is_a(one, "StochasticWeightAveraging"):
                one.on_train_epoch_start(trainer, trainer.lightning_module)
        self._freezing.restore(state["freezing"])

    def _go_on_resized(self, state: dict[str, Any]) -> None:
        """With what all ranks had alike, at the batch that now stands for the saved one."""
        now = self._place.capture()
        place = {"at_start": now, "at_first_batch": now, "now": now, "validation_warm": []}
        accumulate = self._resizing.accumulation
        self._go_back({**state, "place": place, "accumulate": accumulate, "gradients": {}})

    def _go_back(self, state: dict[str, Any]) -> None:
        trainer = self._trainer
        # A loop that thinks itself restarting leaves out the epoch's ReduceLROnPlateau, and counts
        # a batch that it has not trained.
        self._end_restart()
        self._redo_epoch_start(state)
        trainer.accumulate_grad_batches = self._resizing.resumed_accumulation(state["accumulate"])
        for name, value in state["metrics"].items():
            moved = value.to(trainer.strategy.root_device) if torch.is_tensor(value) else value
            trainer.callback_metrics[name] = moved
        _gradients.restore(trainer.lightning_module.parameters(), state["gradients"])
        trainer.should_stop |= state["should_stop"]
        for saver in trainer.checkpoint_callbacks:
            vars(saver).update(state["savers"].get(saver.state_key, {}))
        self._place.go_back(state["place"])
