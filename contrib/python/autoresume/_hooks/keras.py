"""Stands around Keras's fit()."""

from __future__ import annotations

import inspect
import os
import re
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

import keras
from _autoresume_hook import step_back

from .._native import Error
from ..keras import AutoResume, _state
from ..keras._callback import refusal
from . import data, files, traits
from .call import Call, is_attached, join, unfit


def fit(original: Callable[..., Any], model: Any, /, *args: Any, **kwargs: Any) -> Any:
    given = inspect.signature(original).bind(model, *args, **kwargs)
    callbacks: Any = given.arguments.get("callbacks") or []
    is_made = isinstance(callbacks, keras.callbacks.CallbackList)
    callbacks = callbacks.callbacks if is_made else keras.tree.flatten(callbacks)
    if is_attached() or any(isinstance(one, AutoResume) for one in callbacks):
        return original(model, *args, **kwargs)
    why = unfit("keras", (3, 12)) or refusal(model)
    if why or is_made:
        step_back(why or "fit() was given a CallbackList, and not a list")
        return original(model, *args, **kwargs)
    callback = _Hooked()
    given.arguments["callbacks"] = [*callbacks, callback]
    initial_epoch = getattr(model, "_initial_epoch", None)
    try:
        result = original(*given.args, **given.kwargs)
    except BaseException as error:
        callback.end(error)
        raise
    finally:
        model._initial_epoch = initial_epoch
    callback.end(None)
    return result


def _settings(layer: Any) -> dict[str, Any]:
    with suppress(Exception):  # a layer need not have a configuration
        config = layer.get_config()
        return {**traits.by_kind(config)[0], "activation": config.get("activation")}
    return {}


def _optimizer(optimizer: Any) -> Any:
    with suppress(Exception):  # nor need a schedule
        return _settings(optimizer), optimizer.get_config()["learning_rate"]
    return None


def _first(arrays: Any) -> Any:
    """A model may have several inputs or outputs."""
    if isinstance(arrays, dict):
        return arrays[min(arrays)]
    return (
        arrays[0] if isinstance(arrays, (list, tuple)) and hasattr(arrays[0], "shape") else arrays
    )


def _savers(fit: dict[str, Any]) -> list[Any]:
    found = fit["callbacks"].callbacks
    return [one for one in found if isinstance(one, keras.callbacks.ModelCheckpoint)]


def _traits(model: Any, fit: dict[str, Any]) -> traits.Traits:
    layers = [(type(one).__name__, _settings(one)) for one in model._flatten_layers(False)]
    shapes = [str(tuple(one.shape)) for one in model.weights]
    settings = (layers, shapes, fit["batch_size"], type(model.optimizer).__name__)
    # A model that the script has loaded, or trained before, has the rate that it ended with.
    is_new = _state.updates(model) == 0
    more = data.describe(_first(fit["x"]), targets=_first(fit["y"]))
    more[traits.OPTIMIZER] = _optimizer(model.optimizer) if is_new else None
    folder = next((os.path.dirname(one.filepath) for one in _savers(fit)), "")
    return traits.describe(folder, fit["epochs"], settings, None, **more)


class _Hooked(AutoResume):
    def __init__(self) -> None:
        super().__init__()
        self._call: Call | None = None
        self._watching = ExitStack()

    def end(self, error: BaseException | None) -> None:
        self._watching.close()
        if self._call:
            self._call.end(error)

    def on_train_begin(self, logs: Any = None) -> None:
        try:
            super().on_train_begin(logs)
        except Error as error:
            if self._call:
                raise
            step_back(str(error))
        if self._call and self._fit and self._fit._resumed:
            self._call.put_files_back()

    def _join(self, fit: dict[str, Any]) -> Call | None:
        self._call = join(0, 1, lambda: _traits(self.model, fit))
        if self._call:
            self._call.written = [self._watch(one) for one in _savers(fit)].copy
        if self._call and not self._call.start and not self._call.entry.since:
            self._carry_on(self._call, fit)
        return self._call

    def _watch(self, saver: Any) -> files.Written:
        """ModelCheckpoint does not remember what it has written."""
        fixed, is_pattern, _ = os.path.abspath(saver.filepath).partition("{")
        written = files.Written(os.path.dirname(fixed) if is_pattern else fixed)

        def noting(epoch: int, batch: Any, logs: Any, filepath: str) -> Any:
            if saves := type(saver)._should_save_model(saver, epoch, batch, logs, filepath):
                written.paths.append(os.path.abspath(filepath))
            return saves

        saver._should_save_model = noting
        self._watching.callback(vars(saver).pop, "_should_save_model", None)
        return written

    def _carry_on(self, call: Call, fit: dict[str, Any]) -> None:
        """From ModelCheckpoint's newest file."""
        model, steps = self.model, self.params["steps"]
        if _state.updates(model) != 0 or model._initial_epoch or fit["initial_epoch"]:
            return
        for saver in _savers(fit):
            folder, name = os.path.split(os.path.abspath(saver.filepath))
            for path in call.own_checkpoints(folder, re.sub(r"(\{.*?\})+", "*", name)):
                if _state.load_own(model, path, steps):
                    call.say_carried_on(path)
                    return
