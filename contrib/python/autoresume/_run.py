"""A rank's view of the run, and the blocks that it can enter."""

from __future__ import annotations

import operator
import os
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import SupportsIndex

from ._native import Handle
from ._saves import BackgroundSave, Save, Saves, Writer

_STEPS_END = 2**63


@dataclass(frozen=True)
class Checkpoint:
    """A whole checkpoint: its folder, and the number of updates that it holds."""

    path: Path
    step: int


class Run(Handle):
    """This process's part in a training run. Get it from `autoresume.attach()`."""

    def __init__(self, *_: object) -> None:
        self._rank, self._world_size, folder = self._identity()
        self._dir = Path(os.fsdecode(folder))
        self._saves = Saves()
        self._total = 0
        self._total_is_given = False  # by the program, and not by a helper

    @property
    def rank(self) -> int:
        """This process's number, from 0."""
        return self._rank

    @property
    def world_size(self) -> int:
        """How many ranks save together."""
        return self._world_size

    @property
    def dir(self) -> Path:
        """The run's folder, absolute."""
        return self._dir

    @property
    def latest(self) -> Checkpoint | None:
        """The newest whole checkpoint, or None."""
        found = self._latest()
        return Checkpoint(Path(os.fsdecode(found[0])), found[1]) if found else None

    @property
    def total(self) -> int | None:
        """The step at which the run ends, or None. Set it for the job's forecasts."""
        return self._total or None

    @total.setter
    def total(self, step: SupportsIndex | None) -> None:
        try:
            total = 0 if step is None else operator.index(step)
        except TypeError:
            raise TypeError(
                f"total is a {type(step).__name__}; give the last step as an int, or None"
            ) from None
        if not 0 <= total < _STEPS_END:
            raise ValueError(
                f"total={total} is out of range; give a step below 2**63, or None if it is unknown"
            )
        self._set_total(total)
        self._total, self._total_is_given = total, True

    def _offer_total(self, step: float | None) -> None:
        """A helper's, which gives way to the program's. Frameworks say -1 or inf for none."""
        total = int(step) if step and 0 < step < _STEPS_END else 0
        if total != self._total and not self._total_is_given:
            self._set_total(total)
            self._total = total

    def checkpoint(
        self,
        step: SupportsIndex,
        keep: bool = False,
        *,
        background: bool = False,
        periodic: bool = False,
    ) -> AbstractContextManager[Path]:
        """A block that gives a folder to fill, and commits it once every rank has left.

        An exception in the block abandons the checkpoint, and the other ranks get CheckpointError.
        If the job asked for it in order to stop, the block ends in SystemExit(0).
        If the storage fails a save that the job asked for, or one that you call `periodic`, that
        is logged and training goes on.
        With `keep`, the checkpoint is never pruned.
        With `background`, the block hands its writers to `commit_when`, and training goes on.
        """
        return (BackgroundSave if background else Save)(self, step, keep, periodic)

    def commit_when(self, *writers: Writer) -> None:
        """Inside a background checkpoint: commit it once these have ended, on every rank.

        A writer is a concurrent.futures.Future, or what PyTorch's async_save returns.
        A rank that has none calls this with no arguments.
        """
        self._saves.add_writers(writers)

    def wait(self) -> None:
        """Wait for the background checkpoint, if any. Raises CheckpointError if it failed."""
        failure = self._saves.settle(self)
        if failure:
            raise failure

    def detach(self) -> None:
        """Wait for the background checkpoint, and leave the job. An open block is abandoned."""
        failure = self._saves.settle(self)
        self._saves.unwatch_exit()
        self._detach()
        if failure:
            raise failure

    def busy(self) -> AbstractContextManager[None, None]:
        """A block that marks a long stretch without polls, such as an evaluation."""
        return _Busy(self)

    def __enter__(self) -> Run:
        return self

    def __exit__(self, *_: object) -> None:
        self.detach()

    def __repr__(self) -> str:
        state = "" if self._attached else ", detached"
        return f"<autoresume.Run: rank {self.rank} of {self.world_size} in {self.dir}{state}>"


class _Busy(AbstractContextManager[None, None]):
    def __init__(self, run: Run) -> None:
        self._run = run

    def __enter__(self) -> None:
        self._run._busy_begin()

    def __exit__(self, *_: object) -> None:
        self._run._busy_end()
