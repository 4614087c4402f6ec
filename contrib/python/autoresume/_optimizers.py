"""Has an optimizer keep its tensors through a load.

`load_state_dict` gives it new ones. A CUDA graph that was captured before would go on with the old,
and a learning rate that is a tensor would be left on the host.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.optim import Optimizer


@contextmanager
def keeping_tensors(optimizers: Iterable[Optimizer]) -> Iterator[None]:
    """What the block loads ends up in the tensors that each had before, where they fit."""
    before = [(one, {place: at[place[1]] for place, at in _places(one)}) for one in optimizers]
    yield
    for optimizer, tensors in before:
        _put_back(optimizer, tensors)


def _is_plain(value: Any) -> bool:
    return type(value) is Tensor and value.layout == torch.strided


def _places(optimizer: Optimizer) -> Iterator[tuple[tuple[int, str], dict[str, Any]]]:
    """Each tensor's owner and key, which outlast a load, and the dict that holds it now."""
    states = ((id(parameter), state) for parameter, state in optimizer.state.items())
    for owner, holder in (*enumerate(optimizer.param_groups), *states):
        if isinstance(holder, dict):
            yield from (((owner, key), holder) for key in holder if _is_plain(holder[key]))


@torch.no_grad()
def _put_back(optimizer: Optimizer, before: dict[tuple[int, str], Tensor]) -> None:
    # One tensor may stand in several places, as a learning rate does in all groups.
    weights = (one.data for group in optimizer.param_groups for one in group["params"])
    taken = {one.data_ptr() for one in weights if _is_plain(one)}
    for place, holder in list(_places(optimizer)):
        old, loaded = before.get(place), holder[place[1]]
        if old is None or (old.shape, old.dtype) != (loaded.shape, loaded.dtype):
            continue
        loaded = loaded.to(old.device)
        if old.data_ptr() not in taken:
            taken.add(old.copy_(loaded).data_ptr())
        holder[place[1]] = old if torch.equal(old, loaded) else loaded
