"""Stands around Lightning's fit(), under either of its import names."""

from __future__ import annotations

import inspect
import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import torch
from _autoresume_hook import step_back

from .._fresh import fresh
from .._run import Checkpoint
from ..lightning import AutoResume
from ..lightning._callback import refusal
from . import data, files, traits
from .call import Call, is_attached, join, unfit

_SAVES_APART = 10  # lengths of a save, between two of ours that follow the script's own
_at_first: WeakKeyDictionary[Any, dict[str, Any]] = WeakKeyDictionary()


def fit(original: Callable[..., Any], trainer: Any, /, *args: Any, **kwargs: Any) -> Any:
    is_tuning = any(getattr(one, "_early_exit", False) for one in trainer.callbacks)
    if is_attached() or _has_ours(trainer) or is_tuning or trainer.fast_dev_run:
        return original(trainer, *args, **kwargs)
    if why := unfit(original.__module__.partition(".")[0], (2, 6)) or refusal(trainer):
        step_back(why)
        return original(trainer, *args, **kwargs)
    callback = _Hooked()
    savers = trainer.checkpoint_callbacks  # they must stay last
    place = trainer.callbacks.index(savers[0]) if savers else len(trainer.callbacks)
    trainer.callbacks = [*trainer.callbacks[:place], callback, *trainer.callbacks[place:]]
    try:
        result = original(trainer, *args, **kwargs)
    except BaseException as error:
        callback.end(trainer, error)
        raise
    callback.end(trainer, None)
    return result


def _has_ours(trainer: Any) -> bool:
    return any(isinstance(one, AutoResume) for one in trainer.callbacks)


def _hyperparameters(module: Any) -> dict[str, Any]:
    """Also those that it does not save. Training may change them, so the first sight counts."""
    if module not in _at_first:
        names = inspect.signature(type(module).__init__).parameters
        kept = {name: vars(module)[name] for name in names if name in vars(module)}
        _at_first[module] = {**kept, **module.hparams_initial}
    return _at_first[module]


def _shapes(state: dict[str, Any]) -> dict[str, str]:
    sized = (name for name, one in state.items() if torch.is_tensor(one))
    return {
        name: str(state[name].shape)
        for name in sized
        if not torch.nn.parameter.is_lazy(state[name])
    }


def _training_data(trainer: Any) -> list[Any]:
    """To call train_dataloader() could draw random numbers, so a data module's members must do."""
    source = trainer.fit_loop._data_source.instance
    if data.is_torch(source, "DataLoader"):
        return [source]
    members = vars(source) if source is not None and source is trainer.datamodule else {}
    named = (members[name] for name in sorted(members) if "train" in name)
    return [one for one in named if data.is_torch(one, "Dataset")]


def _traits(trainer: Any, module: Any) -> traits.Traits:
    settings, names = traits.by_kind(_hyperparameters(module))
    more = data.describe(*_training_data(trainer))
    more[traits.OPTIMIZER] = list(filter(None, map(traits.optimizer, names.values())))
    more[traits.RANKS] = trainer.world_size
    given = getattr(trainer.datamodule, "hparams_initial", {})
    names["data"] = {key: given[key] for key in given if "worker" not in key}
    names["global seed"] = os.environ.get("PL_GLOBAL_SEED")
    shapes = list(_shapes(dict(module.named_parameters())).values())
    if type(trainer.strategy).__name__.startswith(("FSDP", "DeepSpeed", "ModelParallel")):
        shapes = []  # they depend on the ranks
    folders = [getattr(one, "dirpath", None) for one in trainer.checkpoint_callbacks]
    folders += [trainer.loggers[0].save_dir] if trainer.loggers else []
    folder = os.fspath(next(filter(None, folders), trainer.default_root_dir))
    length = (trainer.max_epochs, trainer.max_steps)
    return traits.describe(folder, length, (type(module).__name__, shapes, settings), names, **more)


class _Hooked(AutoResume):
    """Weighs the script's own checkpoints against the run's, and saves when the script does."""

    def __init__(self) -> None:
        super().__init__()
        self._call: Call | None = None
        self._quiet_until = 0.0
        self._began_saving: float | None = None

    def end(self, trainer: Any, error: BaseException | None) -> None:
        self._withdraw(trainer)
        if self._call:
            self._call.end(error)

    def _withdraw(self, trainer: Any) -> None:
        trainer.callbacks = [one for one in trainer.callbacks if one is not self]

    def setup(self, trainer: Any, pl_module: Any, stage: str) -> None:
        callbacks = trainer.callbacks
        self._withdraw(trainer)
        if is_attached() or _has_ours(trainer):  # by configure_callbacks, or the data's setup
            return
        rank, world_size = trainer.global_rank, trainer.world_size
        self._call = join(rank, world_size, lambda: _traits(trainer, pl_module))
        if self._call:
            trainer.callbacks = callbacks
            self._call.written = lambda: _written(trainer)
            super().setup(trainer, pl_module, stage)

    def _join(self, trainer: Any) -> Call:
        assert self._call
        return self._call

    def _start_for(self, trainer: Any, given: Any) -> Checkpoint | None:
        call = self._join(trainer)
        if not (call.has_ended and call.entry.followed) and (
            own := call.decide(lambda: _newest_own(call, trainer, given))
        ):
            call.start, call.has_ended = own, False
            call.say_carried_on(own.path)
        return call.start

    def on_fit_start(self, trainer: Any, pl_module: Any) -> None:
        """Each ModelCheckpoint has its folder and its state by now."""
        self._join(trainer).put_files_back()

    def on_save_checkpoint(self, trainer: Any, pl_module: Any, checkpoint: dict[str, Any]) -> None:
        """Only ours resume exactly, so ours must not be much older than the script's."""
        super().on_save_checkpoint(trainer, pl_module, checkpoint)
        call = self._call
        if call and call.saving:
            self._began_saving = time.monotonic()
        elif call:
            call.due |= call.decide(lambda: time.monotonic() >= self._quiet_until)

    def on_train_batch_start(self, *_: Any, **__: Any) -> None:
        if self._began_saving is not None:
            now = time.monotonic()
            self._quiet_until = now + _SAVES_APART * (now - self._began_saving)
            self._began_saving = None


def _written(trainer: Any) -> list[files.Written]:
    found: list[files.Written] = []
    if type(trainer.strategy.checkpoint_io).__name__ == "AsyncCheckpointIO":
        return found  # it may be writing them
    for saver in trainer.checkpoint_callbacks:
        if hasattr(saver, "best_k_models") and "://" not in str(saver.dirpath):
            paths = [*saver.best_k_models, saver.last_model_path, saver.best_model_path]
            overwrites = not saver._enable_version_counter
            found.append(files.Written(saver.dirpath, list(filter(None, paths)), overwrites))
    return found


def _candidates(call: Call, trainer: Any, given: Any) -> Iterator[Path]:
    found = call.own_checkpoints(trainer.default_root_dir, "hpc_ckpt_*.ckpt")
    for saver in trainer.checkpoint_callbacks:
        if getattr(saver, "dirpath", None):
            found += call.own_checkpoints(os.fspath(saver.dirpath), "*.ckpt")
    requeued = os.environ.get("AUTORESUME_ATTEMPT", "0") != "0"
    hpc = given and Path(given).name.startswith("hpc_ckpt_")
    if hpc and requeued and call.entry.number == 1 and not call.start:
        found.append(Path(given))  # an attempt without us may have saved it outside the folder
    older = call.start.path if call.start else None if hpc else given
    least = os.path.getmtime(older) if older and os.path.exists(fresh(older)) else 0
    newest = sorted(found, key=os.path.getmtime, reverse=True)
    return (one for one in newest if os.path.getmtime(one) > least or one == Path(given or ""))


def _newest_own(call: Call, trainer: Any, given: Any) -> Checkpoint | None:
    module = trainer.lightning_module
    for path in _candidates(call, trainer, given):
        with suppress(Exception):  # it is torn, or of another program
            saved = torch.load(path, "cpu", weights_only=False, mmap=True)
            # One that was saved beside our callback names its run, and ours have kept up with it.
            run = saved.get("autoresume", {}).get("run_dir")
            if run and (call.start or run != os.path.realpath(call.run.dir)):
                continue
            ours, theirs = _shapes(module.state_dict()), _shapes(saved["state_dict"])
            numbers = [
                traits.plain(traits.by_kind(one)[0])
                for one in (module.hparams, saved.get("hyper_parameters", module.hparams))
            ]
            fits = ours.items() <= theirs.items() and numbers[0] == numbers[1]
            later = saved["global_step"] > (call.start.step if call.start else 0)
            if fits and later and "optimizer_states" in saved:
                return Checkpoint(path.absolute(), saved["global_step"])
    return None
