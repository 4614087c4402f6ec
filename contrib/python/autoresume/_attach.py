"""Keeps one run for each process, since a second would look like a duplicate rank."""

from __future__ import annotations

import operator
import os
import threading
from typing import SupportsIndex

from ._extras import warn
from ._native import CUDA_VERSION, Error
from ._run import Run

_MAX_WORLD_SIZE = 2**31 - 1


class _Process:
    lock = threading.RLock()
    run: Run | None = None
    asked_dir: str | None = None  # in a job, run.dir may differ


def attach(
    *,
    rank: SupportsIndex | None = None,
    world_size: SupportsIndex | None = None,
    dir: str | os.PathLike[str] | None = None,  # noqa: A002
) -> Run:
    """Join the job, or run alone outside one. Calling it again gives the same run.

    `rank` and `world_size` default to the launcher's. `dir` names the run: outside a job it is its
    folder, and in a job each `dir` is a run of its own in the job's folder.
    """
    place = _check_place(rank, world_size)
    folder = _check_dir(dir)
    with _Process.lock:
        if _Process.run is not None and _Process.run._attached:
            _check_same(_Process.run, place, folder)
        else:
            _Process.run = Run(*(place or (0, 0)), os.fsencode(folder) if folder else None)
            _Process.asked_dir = folder and os.path.realpath(folder)
            if _Process.run.rank == 0:
                _warn_of_unchecked_gpus()
        return _Process.run


def _warn_of_unchecked_gpus() -> None:
    """pip hides the build's output, where this was said first."""
    wanted = (
        os.environ.get("CUDA_VISIBLE_DEVICES") and os.environ.get("AUTORESUME_GPU_SYNC") != "off"
    )
    if wanted and not CUDA_VERSION:
        warn(
            "this package was built without cuda.h, so GPUs are not checked before a save; "
            "reinstall it with CUDA_HOME set"
        )


def _check_place(
    rank: SupportsIndex | None, world_size: SupportsIndex | None
) -> tuple[int, int] | None:
    if rank is None and world_size is None:
        return None
    if rank is None or world_size is None:
        raise ValueError("give both rank and world_size, or neither to take the launcher's")
    rank, world_size = operator.index(rank), operator.index(world_size)
    if not 1 <= world_size <= _MAX_WORLD_SIZE:
        raise ValueError(f"world_size={world_size} is out of range; give the number of ranks")
    if not 0 <= rank < world_size:
        raise ValueError(f"rank={rank} is out of range; count from 0 to {world_size - 1}")
    return rank, world_size


def _check_dir(given: str | os.PathLike[str] | None) -> str | None:
    folder = None if given is None else os.fsdecode(given)
    if folder == "":
        raise ValueError("dir is empty; name a folder, or leave it out for the default")
    return folder


def _check_same(run: Run, place: tuple[int, int] | None, folder: str | None) -> None:
    fix = "call attach() with no arguments to get that run, or detach it first"
    if place and place != (run.rank, run.world_size):
        raise Error(
            f"already attached as rank {run.rank} of {run.world_size}, "
            f"not {place[0]} of {place[1]}; {fix}"
        )
    if folder and os.path.realpath(folder) not in (_Process.asked_dir, os.path.realpath(run.dir)):
        raise Error(f"already attached to {run.dir}, not {folder}; {fix}")


def _renew_lock() -> None:
    """The thread that held the lock at a fork does not exist in the child."""
    _Process.lock = threading.RLock()


os.register_at_fork(after_in_child=_renew_lock)
