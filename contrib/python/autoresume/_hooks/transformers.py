"""Stands around the Hugging Face Trainer's train()."""

from __future__ import annotations

import inspect
import json
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import torch
from _autoresume_hook import step_back

from .._fresh import fresh
from .._keeping import keeping
from .._run import Checkpoint
from ..transformers import AutoResume, _folders
from ..transformers._callback import refusal
from . import data, ledger, traits
from .call import Call, is_attached, join, unfit

_BEST = "_autoresume-best"
_NEEDED = (
    *("_save_checkpoint", "_save_scaler", "_load_rng_state", "_load_best_model"),
    *("set_initial_training_values", "get_total_train_batch_size"),
)
# The arguments that shape the result. The others may change with the node or the attempt.
_ARGUMENTS = (
    *("learning_rate", "weight_decay", "warmup_steps", "lr_scheduler_type", "optim", "seed"),
    *("adam_beta1", "adam_beta2", "adam_epsilon", "max_grad_norm", "label_smoothing_factor"),
    *("data_seed", "neftune_noise_alpha", "beta", "loss_type", "max_length"),
)


def train(original: Callable[..., Any], trainer: Any, /, *args: Any, **kwargs: Any) -> Any:
    given = inspect.signature(original).bind(trainer, *args, **kwargs)
    callbacks = trainer.callback_handler.callbacks
    if is_attached() or any(isinstance(one, AutoResume) for one in callbacks):
        return original(trainer, *args, **kwargs)
    call = None
    if why := _unfit(trainer, given.arguments.get("trial")):
        step_back(why)
    else:
        call = join(trainer.args.process_index, trainer.args.world_size, lambda: _traits(trainer))
    if call is None:
        _unshare(trainer.args)
        return original(trainer, *args, **kwargs)
    try:
        _choose_start(call, trainer.args, given.arguments.get("resume_from_checkpoint"))
        if call.start:
            given.arguments["resume_from_checkpoint"] = os.fspath(call.start.path)
        with _added(trainer, call) as callback:
            result = original(*given.args, **given.kwargs)
    except BaseException as error:
        call.end(error)
        raise
    if callback.replayed and call.entry.result:
        result = type(result)(*call.entry.result)
    call.end(None, result)
    return result


def _unfit(trainer: Any, trial: Any) -> str | None:
    if why := unfit("transformers", (5, 0)) or refusal(trainer.args):
        return why
    if missing := [name for name in _NEEDED if not hasattr(trainer, name)]:
        return f"this version of the Trainer has no {missing[0]}"
    if trial is not None:
        return "hyperparameter_search changes its settings inside train()"
    if trainer.args.auto_find_batch_size:
        return "auto_find_batch_size may start it over at any step"
    return None


def _arguments(args: Any) -> dict[str, Any]:
    return {name: getattr(args, name, None) for name in _ARGUMENTS}


def _traits(trainer: Any) -> traits.Traits:
    args, model = trainer.args, trainer.model
    settings, names = traits.by_kind(_arguments(args))
    shapes = [f"{tuple(one.shape)} {one.requires_grad}" for one in model.parameters()]
    if trainer.is_fsdp_enabled or trainer.is_deepspeed_enabled:  # they depend on the ranks
        shapes = []
    kinds = [type(one).__name__ for one in (trainer, model)]
    adapters: Mapping[str, Any] = getattr(model, "peft_config", {})
    settings["adapters"] = [traits.by_kind(vars(one))[0] for one in adapters.values()]
    length = (args.num_train_epochs, args.max_steps)
    more = {**data.describe(trainer.train_dataset), traits.RANKS: args.world_size}
    if trainer.state.global_step == 0:  # or it has the optimizer that an earlier call made
        more[traits.OPTIMIZER] = (
            traits.optimizer(trainer.optimizer),
            trainer.optimizer_cls_and_kwargs,
        )
    return traits.describe(args.output_dir, length, (kinds, shapes, settings), names, **more)


def _step_if_whole(folder: Path) -> int:
    """Or else 0. The Trainer writes its state last."""
    with suppress(OSError, ValueError, KeyError):
        step = int(json.loads(fresh(folder / "trainer_state.json").read_text())["global_step"])
        resumable = any(folder.glob("*optimizer*")) or any(folder.glob("global_step*"))
        if resumable and not (folder / "checkpoint-is-incomplete.txt").exists():
            return step
    return 0


def _has_arguments(folder: Path, args: Any) -> bool:
    with suppress(Exception):
        saved = torch.load(folder / "training_args.bin", weights_only=False)
        return bool(traits.plain(_arguments(saved)) == traits.plain(_arguments(args)))
    return False


def _choose_start(call: Call, args: Any, given: Any) -> None:
    """The run's checkpoint, unless the Trainer has written a later one."""

    def newest_own() -> Checkpoint | None:
        named = _step_if_whole(Path(given)) if isinstance(given, (str, os.PathLike)) else 0
        least = call.start.step if call.start else named
        states = call.own_checkpoints(args.output_dir, "checkpoint-*/trainer_state.json")
        for folder in (one.parent.absolute() for one in states):
            if (step := _step_if_whole(folder)) > least and _has_arguments(folder, args):
                return Checkpoint(folder, step)
        return None

    if not (call.has_ended and call.entry.followed) and (own := call.decide(newest_own)):
        call.start, call.has_ended = own, False
        call.say_carried_on(own.path)


def _unshare(args: Any) -> None:
    """Without the callback, the Trainer would write through the links into our checkpoints."""
    if args.local_process_index == 0 and fresh(ledger.path()).exists():
        for path in Path(args.output_dir).glob("checkpoint-*/**/*"):
            with suppress(OSError):
                if fresh(path).is_file() and path.stat().st_nlink > 1:
                    os.replace(shutil.copy2(path, f"{path}.{os.getpid()}.tmp"), path)


@contextmanager
def _added(trainer: Any, call: Call) -> Iterator[_Hooked]:
    """Afterwards the trainer is as the script made it."""
    methods = ("evaluate", "_load_optimizer_and_scheduler", "_save_checkpoint", "get_batch_samples")
    with ExitStack() as stack:
        stack.enter_context(keeping(trainer, *methods, "log", "set_initial_training_values"))
        stack.enter_context(keeping(trainer.callback_handler, "on_save"))
        stack.enter_context(keeping(trainer.args, "eval_on_start", "gradient_accumulation_steps"))
        with keeping(trainer.args, "restore_callback_states_from_checkpoint"):
            callback = _Hooked(trainer, call)
        trainer.add_callback(callback)
        stack.callback(trainer.remove_callback, _Hooked)
        yield callback


class _Hooked(AutoResume):
    """Leaves the script its folders and its callbacks, and can replay a call that has finished."""

    def __init__(self, trainer: Any, call: Call) -> None:
        super().__init__(trainer)
        self._training = self._call = call
        self._saver.shares_any = True
        self._best: str | None = None
        self.replayed = False

    def _clear_the_way(self, step: int) -> None:
        """The later folders may be an earlier call's, which the script still wants."""

    def on_train_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        super().on_train_begin(args, state, control, **kwargs)
        if self._call.start and not args.restore_callback_states_from_checkpoint:
            self._restore_callbacks(state.stateful_callbacks)
        self.replayed = self._nothing_left and self._call.has_ended
        if self.replayed:  # that folder, and those that the Trainer would delete, may be another's
            self._best, state.best_model_checkpoint = state.best_model_checkpoint, None
            self._repeat_summary(state.log_history)

    def _repeat_summary(self, history: list[dict[str, Any]]) -> None:
        """In place of one that tells of no steps and a loss of 0."""
        log, result = self._trainer.log, self._call.entry.result
        saved = history.pop() if history and "train_runtime" in history[-1] else {}
        before = result[2] if result else saved

        def log_as_before(logs: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
            if "train_runtime" in logs:
                logs.update({key: before[key] for key in logs if key in before})
            return log(logs, *args, **kwargs)

        self._trainer.log = log_as_before

    def _restore_callbacks(self, saved: dict[str, Any]) -> None:
        """In place. The Trainer would make new ones, which a subclass's arguments may not allow."""
        for name, states in saved.items():
            ours = [
                one
                for one in self._trainer.callback_handler.callbacks
                if type(one).__name__ == name
            ]
            latest = states[-len(ours) :] if isinstance(states, list) else [states]
            for callback, state in zip(ours, latest):
                vars(callback).update(state.get("attributes", {}))

    def _before_own_save(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        """Or the rotation would count the folders that only we have asked for."""
        if control.should_save and args.should_save:
            spared = {f"checkpoint-{state.best_global_step}"}
            _folders.drop_asked(self._output_dir, self._call.run.dir, spared)

    on_step_end = _before_own_save

    def on_epoch_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        super().on_epoch_end(args, state, control, **kwargs)
        self._before_own_save(args, state, control)

    def _fill(self, folder: Path, step: int, last: bool) -> None:
        source = _folders.trainer_folder(self._output_dir, step)
        was_there = fresh(source).exists()
        self._outdated |= not was_there  # the rotation may take it for older than another call's
        try:
            with keeping(self._trainer.args, "save_total_limit"):
                self._trainer.args.save_total_limit = None  # our saves push out none of theirs
                super()._fill(folder, step, last)
        except Exception:
            if not was_there and not _step_if_whole(source):
                shutil.rmtree(source, ignore_errors=True)
            raise
        if last and not was_there and self._trainer.args.should_save:
            _folders.mark_asked(source, self._call.run.dir)
        best = self._trainer.state.best_model_checkpoint
        if last and best and os.path.isdir(fresh(best)) and self._call.run.rank == 0:
            # Two levels down, or PEFT would load it as one more adapter.
            target = folder / _BEST / Path(best).name
            _folders.link(_folders.list_tree(Path(best)), Path(best), target)

    def on_train_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        if self.replayed and self._call.start:
            self._end_as_before(self._call.start.path)
        self._call.decide(lambda: None)  # all ranks have linked their files
        if args.should_save and self._call.run._attached:  # the run's last checkpoint has them
            spared = {f"checkpoint-{state.best_global_step}"}
            _folders.drop_asked(self._output_dir, self._call.run.dir, spared)
        super().on_train_end(args, state, control, **kwargs)

    def _end_as_before(self, folder: Path) -> None:
        trainer = self._trainer
        kept = next(folder.glob(f"{_BEST}/*"), None)
        if kept and not (self._best and _same_files(kept, Path(self._best))):
            self._best = os.fspath(kept)
        trainer.state.best_model_checkpoint = self._best
        if self._best and trainer.args.load_best_model_at_end:
            trainer._load_best_model()
        trainer._load_rng_state(os.fspath(folder))


def _same_files(one: Path, other: Path) -> bool:
    with suppress(OSError):
        return (one / "scheduler.pt").samefile(other / "scheduler.pt")
    return False
