"""A rank's view of the run, and the blocks that it can enter."""

from __future__ import annotations

import os
import threading
import traceback
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType
from typing import SupportsIndex

from ._native import Error, Handle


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
        self._saving = threading.Lock()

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

    def checkpoint(
        self, step: SupportsIndex, keep: bool = False
    ) -> AbstractContextManager[Path, None]:
        """A block that gives a folder to fill, and commits it once every rank has left.

        An exception in the block abandons the checkpoint, and the other ranks get CheckpointError.
        If the job asked for it in order to stop, the block ends in SystemExit(0).
        With `keep`, the checkpoint is never pruned.
        """
        return _Save(self, step, keep)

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


def _describe(error: BaseException) -> bytes:
    text = "".join(traceback.format_exception_only(type(error), error))
    return " ".join(text.replace("\0", " ").split()).encode("utf-8", "backslashreplace")


# Not @contextmanager: that assigns to the exception, which a frozen dataclass refuses.
class _Save(AbstractContextManager[Path, None]):
    def __init__(self, run: Run, step: SupportsIndex, keep: bool) -> None:
        self._run = run
        self._step = step
        self._keep = keep

    def __enter__(self) -> Path:
        if not self._run._saving.acquire(blocking=False):
            raise Error("a checkpoint is already under way in this process; leave its block first")
        try:
            return Path(os.fsdecode(self._run._begin(self._step, self._keep)))
        except BaseException as error:
            # A signal that came during the wait raises here, after the checkpoint has begun.
            self._leave(error)
            raise

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        self._leave(error)

    def _leave(self, error: BaseException | None) -> None:
        try:
            if error is not None:
                self._run._abort(_describe(error))
            elif self._run._commit():
                raise SystemExit(0)
        finally:
            self._run._saving.release()


class _Busy(AbstractContextManager[None, None]):
    def __init__(self, run: Run) -> None:
        self._run = run

    def __enter__(self) -> None:
        self._run._busy_begin()

    def __exit__(self, *_: object) -> None:
        self._run._busy_end()
