"""Makes good what an optimizer's `load_state_dict` changes.

It rounds the state to the type of the weights. And it gives the optimizer new tensors, so a CUDA
graph that was captured before would go on with the old, and a learning rate would leave its GPU.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.optim import Optimizer

_TYPES = "weight-types.txt"


def note_types(folder: Path, optimizers: Iterable[Any]) -> None:
    """On one rank."""
    (folder / _TYPES).write_text(_types(_of_pytorch(optimizers)))


@contextmanager
def loading(folder: Path, optimizers: Iterable[Any]) -> Iterator[None]:
    """What the block loads from `folder` keeps its type, in the tensors that each had before."""
    ours = _of_pytorch(optimizers)
    before = [{place: holder[place[1]] for place, holder in _places(one)} for one in ours]
    with ExitStack() as stack:
        # If the user has changed the type of the weights, the state has to follow.
        if (folder / _TYPES).is_file() and (folder / _TYPES).read_text() == _types(ours):
            for optimizer in ours:
                stack.enter_context(_unrounded(optimizer))
        yield
    for optimizer, tensors in zip(ours, before):
        _put_back(optimizer, tensors)


def _of_pytorch(optimizers: Iterable[Any]) -> list[Optimizer]:
    """Without Accelerate's wrapper. Those that skip Optimizer.__init__ load in their own way."""
    inner = (getattr(one, "optimizer", one) for one in optimizers)
    return [one for one in inner if hasattr(one, "_optimizer_load_state_dict_pre_hooks")]


def _parameters(groups: Iterable[dict[str, Any]]) -> Iterator[Any]:
    return (one for group in groups for one in group["params"])


def _types(optimizers: list[Optimizer]) -> str:
    types = {str(weight.dtype) for one in optimizers for weight in _parameters(one.param_groups)}
    return " ".join(sorted(types)) + "\n"


@contextmanager
def _unrounded(optimizer: Optimizer) -> Iterator[None]:
    given: dict[str, Any] = {}

    def mend(_: Optimizer) -> None:
        keys = _parameters(given["param_groups"])
        for key, weight in zip(keys, _parameters(optimizer.param_groups)):
            if weight in optimizer.state:
                optimizer.state[weight] = _as_saved(
                    optimizer.state[weight], given["state"].get(key)
                )

    with (
        optimizer.register_load_state_dict_pre_hook(lambda _, state: given.update(state)),
        optimizer.register_load_state_dict_post_hook(mend, prepend=True),
    ):
        yield


def _as_saved(loaded: Any, saved: Any) -> Any:
    if isinstance(loaded, Tensor) and isinstance(saved, Tensor):
        return loaded if loaded.dtype == saved.dtype else saved.to(loaded.device)
    if type(loaded) is dict and isinstance(saved, dict):
        return {key: _as_saved(value, saved.get(key)) for key, value in loaded.items()}
    if type(loaded) in (list, tuple) and type(saved) is type(loaded) and len(saved) == len(loaded):
        return type(loaded)(map(_as_saved, loaded, saved))
    return loaded


def _is_plain(value: Any) -> bool:
    return type(value) is Tensor and value.layout == torch.strided


def _places(optimizer: Optimizer) -> Iterator[tuple[tuple[int, str], dict[str, Any]]]:
    """Each tensor's owner and key, which outlast a load, and the dict that holds it now."""
    states = ((id(weight), state) for weight, state in optimizer.state.items())
    for owner, holder in (*enumerate(optimizer.param_groups), *states):
        if isinstance(holder, dict):
            yield from (((owner, key), holder) for key in holder if _is_plain(holder[key]))


@torch.no_grad()
def _put_back(optimizer: Optimizer, before: dict[tuple[int, str], Tensor]) -> None:
    # One tensor may stand in several places, as a learning rate does in all groups.
    weights = (one.data for one in _parameters(optimizer.param_groups))
    taken = {one.data_ptr() for one in weights if _is_plain(one)}
    for place, holder in list(_places(optimizer)):
        old, loaded = before.get(place), holder[place[1]]
        if old is None or (old.shape, old.dtype) != (loaded.shape, loaded.dtype):
            continue
        loaded = loaded.to(old.device)
        if old.data_ptr() not in taken:
            taken.add(old.copy_(loaded).data_ptr())
        holder[place[1]] = old if torch.equal(old, loaded) else loaded
