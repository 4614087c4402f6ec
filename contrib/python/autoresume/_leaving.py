"""Finds out whether every rank has left a failed save.

A rank whose write fails skips the rest of its block. If another waits for it in a collective there,
training on would hang them, or pair that collective with the next step's.
"""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._fresh import fresh

if TYPE_CHECKING:
    from ._run import Run

_PATIENCE = 300  # seconds; less than NCCL gives a collective


def all_ranks_leave(run: Run, step: int, folder: Path) -> bool:
    """Waits for them, by a way that needs neither a collective nor room on the disk."""
    if run.world_size == 1:
        return True
    key = f"autoresume/failed/{step}"
    try:
        if store := _torch_store(run.world_size):
            count = store.add(key, 1)
            everyone = count + -count % run.world_size  # a step may fail more than once
            return _comes_true(lambda: store.add(key, 0) >= everyone)
        if client := _jax_client(run.world_size):
            client.wait_at_barrier(key, _PATIENCE * 1000)
            return True
    except RuntimeError:  # the time is up, or the rank that hosts the meeting has ended
        return False
    # The coordinator discards the folder only when no rank is in it.
    return not run.supervised or _comes_true(lambda: not os.path.isdir(fresh(folder)))


def _torch_store(world_size: int) -> Any:
    dist = sys.modules.get("torch.distributed")
    if not (dist and dist.is_available() and dist.is_initialized()):
        return None
    same_ranks = dist.get_world_size() == world_size
    return dist.distributed_c10d._get_default_store() if same_ranks else None


def _jax_client(world_size: int) -> Any:
    state = getattr(sys.modules.get("jax._src.distributed"), "global_state", None)
    return state.client if state and state.num_processes == world_size else None


def _comes_true(test: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + _PATIENCE
    pause = 0.02
    while not test():
        if time.monotonic() > deadline:
            return False
        time.sleep(pause)
        pause = min(1.2 * pause, 0.5)  # each look may be a question to a server
    return True
