"""The callback: joins the job, chooses the checkpoint to load, and marks validation."""

from __future__ import annotations

import importlib
import operator
import signal
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from .._extras import needs, warn
from .._native import Error
from .._run import Checkpoint
from .._trainers import Training, in_job

with needs("lightning", "torch"):
    from . import _savers
    from ._fit import CHECKPOINT, Fit


def _callback_classes() -> tuple[type, ...]:
    """Each import name has a class of its own, and its Trainer accepts no other."""
    found = []
    for name in ("lightning.pytorch", "pytorch_lightning"):
        with suppress(ImportError):
            found.append(importlib.import_module(name).Callback)
    if not found:
        with needs("lightning", "lightning"):
            importlib.import_module("lightning.pytorch")
    return tuple(found)


class AutoResume(*_callback_classes()):  # type: ignore[misc]
    """Resumes `fit()` from the run's newest checkpoint, and saves when the job asks.

    Args:
        dir: names the run, as for `attach`. By default the job's folder, and outside a job
            `autoresume-local` in `default_root_dir`.
        every_n_steps: also save unasked, after this many optimizer steps.
    """

    def __init__(self, *, dir: str | Path | None = None, every_n_steps: int | None = None) -> None:  # noqa: A002
        if every_n_steps is not None and operator.index(every_n_steps) < 1:
            raise ValueError(f"every_n_steps={every_n_steps} is below 1; give None for no saves")
        self._dir = dir
        self._every = every_n_steps
        self._fit: Fit | None = None
        self._unplaced: list[Any] = []

    def setup(self, trainer: Any, pl_module: Any, stage: str) -> None:
        """Only now does Lightning know this process's rank, and it has yet to load anything."""
        if self._fit:
            raise Error("the trainer has this callback twice; give it once")
        if stage == "fit" and not trainer.fast_dev_run:
            _check(trainer, self)
            self._fit = Fit(trainer, self, self._join(trainer), self._every)
            self._unplaced = [one for one in trainer.checkpoint_callbacks if _lacks_folder(one)]
        environment = getattr(trainer._accelerator_connector, "cluster_environment", None)
        if in_job() and hasattr(environment, "auto_requeue"):
            environment.auto_requeue = False  # type: ignore[union-attr]
        self._choose_checkpoint(trainer)

    def _join(self, trainer: Any) -> Training:
        root = "" if "://" in trainer.default_root_dir else trainer.default_root_dir
        default = Path(root, "autoresume-local")
        return Training(trainer.global_rank, trainer.world_size, self._dir, default)

    def _start_for(self, trainer: Any, given: Any) -> Checkpoint | None:
        return self._fit.training.start if self._fit else None

    def _choose_checkpoint(self, trainer: Any) -> None:
        """Lightning has chosen its own before any hook, so this steps in as it loads."""
        connector = trainer._checkpoint_connector
        restore = connector._restore_modules_and_callbacks
        foreign = _hide_hpc_checkpoint(connector) if in_job() else None

        def restore_ours(path: Any = None, weights_only: bool | None = None) -> None:
            del connector._restore_modules_and_callbacks
            offered = self._fit and self._fit.training.start
            start = self._start_for(trainer, path)
            if start and (start.path / CHECKPOINT).exists():
                # Hyperparameters may be any object, and a refusal would come only on attempt 1.
                path, weights_only = start.path / CHECKPOINT, bool(weights_only)
            elif start:
                # One that the callback has found in place of the job's is this run's own too.
                path, weights_only = start.path, weights_only if start is offered else False
            elif foreign and path == foreign:
                if trainer.is_global_zero:
                    warn(
                        f"not loading {Path(foreign).name} from default_root_dir: any job may "
                        "have written it. To start from it, give it to --ckpt-from"
                    )
                path = None
            restore(path, weights_only)

        connector._restore_modules_and_callbacks = restore_ours

    def on_save_checkpoint(self, trainer: Any, pl_module: Any, checkpoint: dict[str, Any]) -> None:
        if self._fit:
            _savers.note(trainer, checkpoint, self._fit.training.run.dir)

    def on_load_checkpoint(self, trainer: Any, pl_module: Any, checkpoint: dict[str, Any]) -> None:
        if not (self._fit and self._fit.training.start):
            return
        run_dir = self._fit.training.run.dir
        # --ckpt-from may name another run, whose best models are not this one's.
        if self._fit.training.start.path.parent == run_dir:
            _savers.carry_on(trainer, checkpoint, run_dir, self._unplaced)

    def on_validation_start(self, trainer: Any, pl_module: Any) -> None:
        # The sanity check is short, and would spoil what the job learns of the real ones.
        if self._fit and not trainer.sanity_checking:
            self._fit.training.begin_busy()

    def on_validation_end(self, trainer: Any, pl_module: Any) -> None:
        if self._fit:
            self._fit.training.end_busy()

    def on_exception(self, trainer: Any, pl_module: Any, exception: BaseException) -> None:
        # Lightning answers SIGTERM with status 0, which would pass for a finished training.
        ended = isinstance(exception, SystemExit) and type(exception).__name__ == "SIGTERMException"
        if ended and in_job():
            cast(SystemExit, exception).code = 128 + signal.SIGTERM
        self._close(trainer)

    def teardown(self, trainer: Any, pl_module: Any, stage: str) -> None:
        self._close(trainer)

    def _close(self, trainer: Any) -> None:
        vars(trainer._checkpoint_connector).pop("_restore_modules_and_callbacks", None)
        fit, self._fit = self._fit, None
        if fit:
            fit.close()


def _check(trainer: Any, callback: AutoResume) -> None:
    if any(isinstance(one, AutoResume) and one is not callback for one in trainer.callbacks):
        raise Error("the trainer has two AutoResume callbacks; give it one")
    if why := refusal(trainer):
        raise Error(why)


def refusal(trainer: Any) -> str | None:
    if in_job() and hasattr(trainer.strategy.launcher, "_start_method"):
        return (
            "with a strategy that spawns or forks its ranks, fit() would wait for ever after they "
            "stop for a requeue; use strategy='ddp'"
        )
    return None


def _lacks_folder(callback: Any) -> bool:
    return getattr(callback, "dirpath", "") is None


def _hide_hpc_checkpoint(connector: Any) -> str | None:
    """Under srun, test() and the like load it too. Returns the one that this call has found."""
    found: str | None = connector._hpc_resume_path
    if found:
        kind = type(connector)
        connector.__class__ = type(kind.__name__, (kind,), {"_hpc_resume_path": None})
    return found
