"""What a checkpoint holds of a model and its callbacks.

Keras's own files lack the metrics, the state of dropout, and all that the callbacks have counted.
"""

from __future__ import annotations

import numbers
import os
import shutil
from contextlib import suppress
from typing import Any

import keras
import numpy
from keras.src.backend.common import global_state
from keras.src.random.seed_generator import global_seed_generator

from .._native import Error
from . import _random


def _optimizers(model: Any) -> dict[str, Any]:
    """A model with its own train_step may have several."""
    members = vars(model).items()
    return {name: one for name, one in members if isinstance(one, keras.optimizers.Optimizer)}


def _variables(model: Any) -> list[Any]:
    found = [*model.variables, *model.metrics_variables]
    return found + [one for each in _optimizers(model).values() for one in each.variables]


def _buffers(model: Any) -> list[Any]:
    """Those of the PyTorch modules among its layers."""
    return list(model.buffers()) if keras.backend.backend() == "torch" else []


def capture(model: Any, callbacks: list[Any]) -> dict[str, Any]:
    places = {id(one): index for index, one in enumerate(model.variables)}
    seeds = global_state.get_global_attribute("global_seed_generator")
    of_torch = _random.with_torch("_random")
    return {
        "variables": [keras.ops.convert_to_numpy(one) for one in _variables(model)],
        "buffers": [one.cpu() for one in _buffers(model)],
        "trained": {
            name: [places[id(one)] for one in optimizer._trainable_variables if id(one) in places]
            for name, optimizer in _optimizers(model).items()
            if optimizer.built
        },
        "callbacks": [(type(one).__name__, _of_callback(one)) for one in callbacks],
        "seeds": seeds and keras.ops.convert_to_numpy(seeds.state),
        "random": _random.capture(),
        "devices": of_torch and of_torch.capture(),
    }


def restore_model(model: Any, state: dict[str, Any]) -> None:
    for name, optimizer in _optimizers(model).items():
        if name in state["trained"] and not optimizer.built:
            optimizer.build([model.variables[index] for index in state["trained"][name]])
    variables = _variables(model)
    if [tuple(one.shape) for one in variables] != [one.shape for one in state["variables"]]:
        raise Error(
            "the checkpoint holds other variables than this model, its metrics and its optimizer; "
            "build the model as it was, or start anew with --ckpt-from=none"
        )
    for variable, value in zip(variables, state["variables"]):
        variable.assign(value)
    for buffer, value in zip(_buffers(model), state["buffers"]):
        buffer.copy_(value)


def restore(model: Any, callbacks: list[Any], state: dict[str, Any]) -> None:
    restore_model(model, state)
    saved = list(state["callbacks"])
    for callback in callbacks:
        names = [name for name, _ in saved]
        if type(callback).__name__ in names:
            _restore_callback(callback, saved.pop(names.index(type(callback).__name__))[1])
    if state["seeds"] is not None:
        global_seed_generator().state.assign(state["seeds"])
    if state["devices"] and (of_torch := _random.with_torch("_random")):
        of_torch.restore(state["devices"])
    _random.restore(state["random"])


def updates(model: Any) -> int | None:
    optimizer = model.optimizer
    return int(keras.ops.convert_to_numpy(optimizer.iterations)) if optimizer else None


def load_own(model: Any, path: os.PathLike[str], steps_per_epoch: int | None) -> bool:
    """Starts from a file of Keras's, at the epoch that its optimizer tells; or changes nothing."""
    before = [(one, numpy.array(keras.ops.convert_to_numpy(one))) for one in _variables(model)]
    with suppress(Exception):  # it is torn, or of another model
        model.load_weights(path)
        batches = (updates(model) or 0) * (model.optimizer.gradient_accumulation_steps or 1)
        if steps_per_epoch and batches:
            model._initial_epoch = round(batches / steps_per_epoch)
            return True
    for variable, value in before:
        variable.assign(value)
    return False


def release(callbacks: list[Any]) -> None:
    """A resumed CSVLogger has written no header, and is to do so again in a later fit()."""
    for callback in callbacks:
        if isinstance(callback, keras.callbacks.CSVLogger):
            callback.append_header = True


def _is_data(value: Any) -> bool:
    if type(value) in (list, tuple, dict):
        return all(map(_is_data, value.items() if isinstance(value, dict) else value))
    return value is None or isinstance(value, (numbers.Number, str, numpy.ndarray, numpy.generic))


def _of_callback(callback: Any) -> dict[str, Any]:
    """Its numbers, and lists of them. A word may be a path that changes with each start."""
    members = {
        name: value
        for name, value in vars(callback).items()
        if _is_data(value) and not isinstance(value, str) and name not in ("params", "_futures")
    }
    state: dict[str, Any] = {"members": members}
    if isinstance(callback, keras.callbacks.ModelCheckpoint):
        state["file"] = os.path.abspath(callback.filepath)
    if isinstance(callback, keras.callbacks.CSVLogger) and os.path.isfile(callback.filename):
        with open(callback.filename, newline="") as log:
            state["rows"] = log.read()
    return state


def _restore_callback(callback: Any, state: dict[str, Any]) -> None:
    members = vars(callback)
    for name, value in state["members"].items():
        now = members.get(name)
        if type(now) is type(value) is list:  # the script may hold it too
            now[:] = value
        elif type(now) is type(value) is dict:
            now.update(value)
        elif _is_data(now):
            members[name] = value
    # It remembers its best, so it may never write to its new path.
    if "file" in state and os.path.isfile(state["file"]) and not os.path.exists(callback.filepath):
        os.makedirs(os.path.dirname(os.path.abspath(callback.filepath)), exist_ok=True)
        shutil.copyfile(state["file"], callback.filepath)
    if state.get("rows") and not callback.csv_file.closed:  # it has emptied its file
        callback.csv_file.seek(0)
        callback.csv_file.truncate()
        callback.csv_file.write(state["rows"])
        callback.csv_file.flush()
        callback.append_header = False
