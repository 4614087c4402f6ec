"""Keeps a trainer's ranks in step through a save in which some of them cannot write."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import torch.distributed as dist

from ._attach import _Process
from ._failures import describe, is_storage_failure
from ._native import CheckpointError

T = TypeVar("T")


def gather(ours: T) -> list[T]:
    """Every rank's value, in their order."""
    alone = _Process.run is None or _Process.run.world_size == 1  # perhaps in a group of others
    if alone or not (dist.is_available() and dist.is_initialized()):
        return [ours]
    values = [ours] * dist.get_world_size()
    dist.all_gather_object(values, ours)
    return values


def together(write: Callable[..., T], *args: Any, **kwargs: Any) -> T:
    """Fails on every rank if the storage fails on one, so that none waits in a later collective."""
    try:
        result = write(*args, **kwargs)
    except BaseException as error:  # PyTorch's CheckpointException is no Exception
        if is_storage_failure(error):
            gather(describe(error))
        raise
    for rank, why in enumerate(gather("")):
        if why:
            raise CheckpointError(f"rank {rank} could not write its part: {why}")
    return result


@contextmanager
def failing_together(owner: Any, *methods: str) -> Iterator[None]:
    """Inside the block, these methods of `owner` run `together`."""
    own = {name: vars(owner)[name] for name in methods if name in vars(owner)}
    vars(owner).update({name: partial(together, getattr(owner, name)) for name in methods})
    try:
        yield
    finally:
        for name in methods:
            del vars(owner)[name]
        vars(owner).update(own)
