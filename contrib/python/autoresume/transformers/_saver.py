"""Stands around the Trainer's writing of a checkpoint-N, whoever wants it."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import Any

from .._extras import warn
from .._failures import describe, is_storage_failure
from .._together import failing_together, together
from . import _folders

# Collectives come between these, and the deletion of older folders after them.
_WRITES = ("save_model", "_save_optimizer_and_scheduler", "_save_scaler", "_save_rng_state")
_BEST = ("best_metric", "best_global_step", "best_model_checkpoint")


class Saver:
    def __init__(self, trainer: Any, output_dir: Path) -> None:
        self._trainer = trainer
        self._output_dir = output_dir
        self._write = trainer._save_checkpoint
        self._announce = trainer.callback_handler.on_save
        self._saved_step = 0  # of the last save that succeeded
        self._saved_best: dict[str, Any] = {}
        self._failed = False  # the Trainer is about to announce a folder that is not there
        self.linked: int | None = None  # the step whose checkpoint-N shares its files with ours
        self.shares_any = False  # any checkpoint-N may, since earlier calls' were not set aside
        trainer._save_checkpoint = self._save_for_trainer
        trainer.callback_handler.on_save = self._announce_if_saved

    def begin(self, *, linked: int | None) -> None:
        self.linked = linked
        self._note_saved()

    def save_for_us(self) -> None:
        trainer = self._trainer
        self._save(trainer.model_wrapped, trial=None)
        together(self._announce, trainer.args, trainer.state, trainer.control)

    def _save_for_trainer(self, *args: Any, **kwargs: Any) -> None:
        trainer = self._trainer
        try:
            self._save(*args, **kwargs)
        except BaseException as error:  # PyTorch's CheckpointException is no Exception
            goes_on = trainer.control.should_save and not trainer.control.should_training_stop
            if not (goes_on and is_storage_failure(error)):
                raise
            self._failed = True
            step = trainer.state.global_step
            if trainer.args.process_index == 0:
                warn(f"training goes on without a checkpoint of step {step}: {describe(error)}")

    def _announce_if_saved(self, args: Any, state: Any, control: Any, **kwargs: Any) -> Any:
        if not self._failed:
            return self._announce(args, state, control, **kwargs)
        self._failed = control.should_save = False
        return control

    def _save(self, *args: Any, **kwargs: Any) -> None:
        trainer = self._trainer
        step = trainer.state.global_step
        folder = _folders.trainer_folder(self._output_dir, step)
        tidies = trainer.args.local_process_index == 0
        # It would be written through its links, into our checkpoint.
        if step == self.linked or self.shares_any:
            together(lambda: _folders.unlink_shared(folder) if tidies else None)
        try:
            with failing_together(trainer, *_WRITES):
                together(self._write, *args, **kwargs)
        except BaseException as error:
            if is_storage_failure(error) and step != self._saved_step:
                self._take_back(folder, tidies)
            raise
        self._note_saved()

    def _note_saved(self) -> None:
        state = self._trainer.state
        self._saved_step = state.global_step
        self._saved_best = {name: getattr(state, name) for name in _BEST}

    def _take_back(self, torn: Path, tidies: bool) -> None:
        """It would hold the space, count towards save_total_limit, and might pass for the best."""
        state = self._trainer.state
        if tidies:
            shutil.rmtree(torn, ignore_errors=True)
        # Where only the job asked, the Trainer would have gone without this best model anyway.
        if state.best_global_step == state.global_step and self._trainer.control.should_save:
            vars(state).update(self._saved_best)
        state.best_model_checkpoint = self._saved_best["best_model_checkpoint"]
