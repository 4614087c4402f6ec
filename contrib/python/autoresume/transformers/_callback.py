"""The Trainer's callback, and its resume argument."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from .._extras import needs
from .._native import Error
from .._trainers import Training, in_job
from . import _folders

with needs("transformers", "transformers", "torch"):
    import torch
    from transformers import TrainerCallback

    from .. import _optimizers, _random
    from .._together import gather, together
    from ._resizing import Resizing
    from ._saver import Saver


def _stay_on_cpu(storage: Any, location: str) -> Any:
    return storage if location == "cpu:0" else None


# On several CPU ranks, the Trainer loads the optimizer to "cpu:0", which torch.load does not know.
# The priority is last, and odd, since no two may be equal.
torch.serialization.register_package(9173, lambda _: None, _stay_on_cpu)


def resume(trainer: Any, *, dir: str | os.PathLike[str] | None = None) -> str | None:  # noqa: A002
    """The value for `resume_from_checkpoint`: the newest whole checkpoint, or None at first.

    It adds the callback to a trainer that has none. `dir` names the run, as for `attach`.
    """
    if not hasattr(trainer, "callback_handler"):
        raise TypeError(f"give the transformers.Trainer itself, not {type(trainer).__name__}")
    ours = [one for one in trainer.callback_handler.callbacks if isinstance(one, AutoResume)]
    if not ours:
        ours.append(AutoResume(trainer, dir=dir))
        trainer.add_callback(ours[0])
    elif dir is not None:
        ours[0]._dir = dir
    ours[0]._training = None  # an earlier call's would know an older checkpoint
    start = ours[0]._join().start
    return os.fspath(start.path) if start else None


def refusal(args: Any) -> str | None:
    if args.save_only_model:
        return "with save_only_model, no checkpoint can be resumed; turn it off"
    if getattr(args, "enable_jit_checkpoint", False):
        return (
            "with enable_jit_checkpoint, SIGTERM ends train() as if the training had finished; "
            "turn it off, since autoresume saves before the limit and on a preemption"
        )
    return None


class AutoResume(TrainerCallback):  # type: ignore[misc, unused-ignore]
    """Saves when the job asks, and commits each checkpoint that the Trainer writes.

    It polls as a step begins. Only then has the step before had its evaluation, its save and the
    end of its epoch, none of which the Trainer makes up for after a resume.
    """

    def __init__(self, trainer: Any, *, dir: str | os.PathLike[str] | None = None) -> None:  # noqa: A002
        if why := refusal(trainer.args):
            raise Error(why)
        # Or each attempt would renew EarlyStoppingCallback's patience.
        trainer.args.restore_callback_states_from_checkpoint = True
        self._trainer = trainer
        self._dir = dir
        self._output_dir = Path(trainer.args.output_dir)
        self._training: Training | None = None
        self._polled = 0
        self._saved: int | None = None  # the step whose checkpoint-N waits for its commit
        self._outdated = False  # an evaluation has come after that save
        self._nothing_left = False
        self._epoch_random: dict[str, Any] | None = None  # what this epoch's order is drawn from
        self._unpruned: dict[int, Path] = {}
        self._earlier: list[Path] = []  # the output_dirs of this job's other attempts
        self._mark_evaluation_busy()
        self._watch_optimizer_load()
        self._saver = Saver(trainer, self._output_dir)
        self._resizing = Resizing(trainer, lambda: self._join().start)

    def _join(self) -> Training:
        if self._training is None:
            args = self._trainer.args
            default = self._output_dir / "_autoresume"
            self._training = Training(args.process_index, args.world_size, self._dir, default)
        return self._training

    def _mark_evaluation_busy(self) -> None:
        """No event comes before an evaluation."""
        evaluate = self._trainer.evaluate

        def busy_evaluate(*args: Any, **kwargs: Any) -> Any:
            if self._training is None:
                return evaluate(*args, **kwargs)
            self._outdated = True
            with self._training.busy():
                return evaluate(*args, **kwargs)

        self._trainer.evaluate = busy_evaluate

    def _watch_optimizer_load(self) -> None:
        load = self._trainer._load_optimizer_and_scheduler

        def exact_load(checkpoint: str | None) -> None:
            if checkpoint is not None:
                with _optimizers.loading(Path(checkpoint), [self._trainer.optimizer]):
                    load(checkpoint)

        self._trainer._load_optimizer_and_scheduler = exact_load

    def on_train_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        training = self._join()
        step = state.global_step
        if training.start and step < training.start.step:
            raise Error(
                f"training would start at step {step}, but {training.run.dir} has step "
                f"{training.start.step}. Pass resume_from_checkpoint="
                "autoresume.transformers.resume(trainer), or start anew with --ckpt-from=none"
            )
        training.run._offer_total(state.max_steps)
        self._polled, self._saved, self._epoch_random = step, None, None
        self._saver.begin(linked=step if training.start else None)
        if training.start:  # it would count against early stopping's patience
            args.eval_on_start = False
        self._earlier = []
        if training.start and training.start.path.parent == training.run.dir:
            self._earlier = _folders.earlier_outputs(training.start.path, self._output_dir)
        self._nothing_left = training.check_finished() or 0 < state.max_steps <= step
        if self._nothing_left:
            # The Trainer looks whether it is done only after a step, so it would make another.
            self._trainer.get_batch_samples = lambda *_, **__: ([], None)
            control.should_training_stop = True
            return
        self._clear_the_way(step)

    def _clear_the_way(self, step: int) -> None:
        if self._trainer.args.local_process_index == 0:  # output_dir may be each node's own
            _folders.set_aside_after(self._output_dir, step)

    def on_epoch_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        start = self._join().start
        if self._epoch_random is None and start and start.step == state.global_step:
            self._restore_epoch_random(start.path, inside=bool(state.epoch % 1))
        self._epoch_random = _random.capture()
        # Before the loader starts, since that draws a random number.
        self._poll(state.global_step)
        if state.epoch >= 1:
            self._set_seed_aside(kwargs["train_dataloader"], state.global_step)

    def _set_seed_aside(self, prepared: Any, step: int) -> None:
        """Starting workers draws their seed. An unbroken run's persistent ones start only once."""
        loader = getattr(prepared, "base_dataloader", prepared)
        persistent = getattr(loader, "persistent_workers", False)
        if persistent and loader._iterator is None and loader.generator is None:
            loader.generator = torch.Generator().manual_seed(step)

    def _epoch_file(self, folder: Path) -> Path:
        return folder / f"epoch_rng_state_{self._trainer.args.process_index}.pth"

    def _restore_epoch_random(self, folder: Path, inside: bool) -> None:
        """Or a sampler like group_by_length's would draw another order for the epoch's rest."""
        if not inside:
            self._trainer._load_rng_state(os.fspath(folder))
        elif self._epoch_file(folder).is_file():
            _random.restore(torch.load(self._epoch_file(folder), weights_only=True))

    def on_step_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self._poll(state.global_step)

    def on_epoch_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        # An epoch without a step, as after a resume at the end of an IterableDataset.
        if state.global_step == self._polled:
            control.should_evaluate = control.should_save = False

    def on_save(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self._saved, self._outdated = state.global_step, False

    def on_log(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        # The summary is the last event before the best model is loaded and the others are deleted.
        if self._training is None or self._nothing_left or "train_runtime" not in kwargs["logs"]:
            return
        if self._saved == state.global_step or self._training.wants_last_checkpoint:
            self._commit(state.global_step, last=True)

    def on_train_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        if self._nothing_left:
            del self._trainer.get_batch_samples
        self._resizing.end()
        self._join().finish()
        self._training = None

    def _poll(self, step: int) -> None:
        # Never the step that we resumed at: the Trainer has yet to load its random state.
        if step == self._polled:
            return
        self._polled = step
        if self._join().poll(step) or self._saved == step:
            self._commit(step, last=False)

    def _needed_folders(self) -> set[str]:
        """The best model's, this step's, and one that --ckpt-from names."""
        state, start = self._trainer.state, self._join().start
        paths = [state.best_model_checkpoint, start and start.path]
        steps = {f"checkpoint-{step}" for step in (state.best_global_step, state.global_step)}
        return steps | {Path(path).name for path in paths if path}

    def _commit(self, step: int, last: bool) -> None:
        training = self._join()
        training.save(step, lambda folder: self._fill(folder, step, last), last=last)
        newest = None if in_job() else training.run.latest
        if training.run.rank == 0 and newest and newest.step == step:
            _folders.drop_rotated(self._unpruned, self._output_dir)
            self._unpruned[step] = newest.path

    def _fill(self, folder: Path, step: int, last: bool) -> None:
        run, args = self._join().run, self._trainer.args
        asked, source = self._saved != step, _folders.trainer_folder(self._output_dir, step)
        output_dirs = [*self._earlier, self._output_dir]
        if args.should_save:
            for output_dir in output_dirs:
                _folders.drop_asked(output_dir, run.dir, self._needed_folders())
        if asked or self._outdated:
            self._saver.save_for_us()
        gather(None)  # Accelerate's barrier wants a GPU for each rank, if the node has any
        self._saver.linked = step
        names = self._share_out(source)  # the last collective
        if asked and not last and args.should_save:
            _folders.mark_asked(source, run.dir)
        _folders.link(names, source, folder)
        torch.save(self._epoch_random, self._epoch_file(folder))
        if run.rank == 0:
            _folders.note_outputs(folder, output_dirs)
            self._resizing.write(folder)
            _optimizers.note_types(folder, [self._trainer.optimizer])
        if args.should_save and (limit := args.save_total_limit or 0) > 0:
            _folders.rotate_earlier(self._earlier, self._output_dir, limit, self._needed_folders())

    def _share_out(self, source: Path) -> list[str]:
        """The files that this rank is to link. Nodes may see the same ones, or each its own."""
        args = self._trainer.args
        looks = args.local_process_index == 0
        seen = together(lambda: _folders.list_tree(source) if looks else [])
        return _folders.share_of(args.process_index, gather(seen))
