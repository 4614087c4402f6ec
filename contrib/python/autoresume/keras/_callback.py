"""The callback: joins the job, polls between batches, and puts a resumed fit() back as it was."""

from __future__ import annotations

import operator
import pickle
import sys
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from .._extras import needs
from .._native import Error
from .._trainers import Training

with needs("keras", "keras"):
    import keras

    from . import _state
    from ._data import Place

CHECKPOINT = "state.pkl"


def refusal(model: Any) -> str | None:
    backend = keras.backend.backend()
    if backend not in ("torch", "jax"):
        return f"Keras runs on {backend}, and the callback needs KERAS_BACKEND=torch or jax"
    if backend == "jax":
        several = sys.modules["jax"].process_count() > 1
    else:
        torch = sys.modules["torch"]
        if any(isinstance(one, torch.optim.Optimizer) for one in vars(model).values()):
            return "the model has an optimizer of PyTorch's, and only Keras's are saved"
        dist = torch.distributed
        several = dist.is_available() and dist.is_initialized() and dist.get_world_size() > 1
    return "the Keras callback serves one process, and this has several" if several else None


def _locals_of_fit() -> dict[str, Any]:
    """Keras tells a callback of neither its data nor the other callbacks."""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        if frame.f_code.co_name == "fit" and "epoch_iterator" in frame.f_locals:
            if hasattr(frame.f_locals["epoch_iterator"], "_enumerate_iterator"):
                return dict(frame.f_locals)
            break
    raise Error(
        f"the callback does not know the fit() of this model, under Keras {keras.version()}"
    )


class AutoResume(keras.callbacks.Callback):  # type: ignore[misc, unused-ignore]
    """Resumes `fit()` from the run's newest checkpoint, and saves when the job asks.

    Args:
        dir: names the run, as for `attach`.
        every_n_steps: also save unasked, after this many batches.
    """

    def __init__(self, *, dir: str | Path | None = None, every_n_steps: int | None = None) -> None:  # noqa: A002
        if every_n_steps is not None and operator.index(every_n_steps) < 1:
            raise ValueError(f"every_n_steps={every_n_steps} is below 1; give None for no saves")
        super().__init__()
        self._dir = dir
        self._every = every_n_steps
        self._fit: _Fit | None = None

    def on_train_begin(self, logs: Any = None) -> None:
        if why := refusal(self.model):
            raise Error(why)
        fit = _locals_of_fit()
        if training := self._join(fit):
            self._fit = _Fit(self, training, fit, self._every)

    def _join(self, fit: dict[str, Any]) -> Training | None:
        return Training(0, 1, self._dir, Path("autoresume-local"))

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        if self._fit:
            self._fit.epoch = epoch

    def on_test_begin(self, logs: Any = None) -> None:
        if self._fit:
            self._fit.training.begin_busy()

    def on_test_end(self, logs: Any = None) -> None:
        if self._fit:
            self._fit.training.end_busy()


class _Fit:
    def __init__(
        self, callback: AutoResume, training: Training, fit: dict[str, Any], every: int | None
    ) -> None:
        self._callback = callback
        self.training = training
        self._every = every
        callbacks = fit["callbacks"]
        self._others = [one for one in callbacks.callbacks if one is not callback]
        self._place = Place(fit["epoch_iterator"], self._before_step)
        self._step = self._first = max(0, training.start.step) if training.start else 0
        self.epoch = -1
        self._epochs: int = fit["epochs"]
        self._initial_epoch = callback.model._initial_epoch
        self._resumed = self._read(self._initial_epoch or fit["initial_epoch"])
        if self._resumed:
            self._resume(self._resumed, fit["epochs"])
        # The last weights are known only after all callbacks, one of which may put the best back.
        callbacks.on_train_end = partial(self._end, callbacks, callbacks.on_train_end)

    def _read(self, initial_epoch: int) -> dict[str, Any] | None:
        if not self.training.start:
            return None
        path = self.training.start.path / CHECKPOINT
        if not path.is_file():  # it comes from --ckpt-from
            if _state.load_own(self._callback.model, path.parent, self._callback.params["steps"]):
                return None
            raise Error(
                f"cannot resume from {path.parent}: that takes this model's weights and optimizer, "
                "and data with a length; load it in the script, and leave --ckpt-from out"
            )
        with path.open("rb") as file:
            state: dict[str, Any] = pickle.load(file)
        return state if state["epoch"] >= initial_epoch else None  # the script has a later one

    def _resume(self, state: dict[str, Any], epochs: int) -> None:
        model = self._callback.model
        if state["ended"]:  # if it trains on, it does so from the head of a new epoch
            _state.restore(model, self._others, state)
        else:
            _state.restore_model(model, state)
        if state["ended"] and self.training.check_finished():
            state["epoch"] = epochs
        self._place.load_state_dict(state["place"], ended=state["ended"])
        model._initial_epoch = state["epoch"]

    def _before_step(self) -> None:
        step = self._step
        self._step += 1
        if left := self._place.steps_left(self._epochs - self.epoch - 1):
            self.training.run._offer_total(step + left)
        if self._resumed:
            # Only now, since the callbacks have begun this epoch a second time.
            if self.epoch != self._resumed["epoch"]:
                raise Error("another callback has chosen the first epoch; put AutoResume last")
            if not self._resumed["ended"]:
                _state.restore(self._callback.model, self._others, self._resumed)
            self._resumed = None
        elif step > self._first:
            due = self._every and step % self._every == 0
            if self.training.poll(step) or due:
                self.training.save(step, partial(self._write, ended=False), last=False)

    def _write(self, folder: Path, *, ended: bool) -> None:
        state = _state.capture(self._callback.model, self._others)
        state.update(epoch=self.epoch + ended, ended=ended, place=self._place.state_dict())
        with (folder / CHECKPOINT).open("wb") as file:
            pickle.dump(state, file, pickle.HIGHEST_PROTOCOL)

    def _end(self, callbacks: Any, end_all: Callable[..., None], logs: Any = None) -> None:
        del callbacks.on_train_end
        model = self._callback.model
        model._initial_epoch = self._initial_epoch
        end_all(logs)
        _state.release(self._others)
        if self._resumed:  # nothing was left to train
            # History began after us, and emptied its list of epochs.
            history = [one for one in self._others if isinstance(one, keras.callbacks.History)]
            _state.restore(model, history, self._resumed)
        elif self._step > self._first and self.training.wants_last_checkpoint:
            self.training.save(self._step, partial(self._write, ended=True), last=True)
        self.training.finish()
        self._callback._fit = None
