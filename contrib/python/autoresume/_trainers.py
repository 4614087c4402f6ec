"""What the callbacks for Lightning, the Hugging Face Trainer and Keras share."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path

from ._attach import _Process, attach
from ._extras import warn
from ._native import Error
from ._saves import NOWHERE

FINISHED = "finished.json"


def in_job() -> bool:
    """Also when the job's coordinator has died, so that the same checkpoint is chosen."""
    return bool(os.environ.get("AUTORESUME_CKPT_DIR"))


def job_id() -> str | None:
    """The plugin of release 0.1 does not set ours."""
    return os.environ.get("AUTORESUME_JOB") or os.environ.get("SLURM_JOB_ID")


class _Trained:
    folders: frozenset[Path] = frozenset()  # in which this process has finished a training
    last: Training | None = None


class Training:
    """One call of fit() or train(), and its place in the run."""

    def __init__(
        self, rank: int, world_size: int, folder: str | os.PathLike[str] | None, default: Path
    ) -> None:
        if _Trained.last:  # an exception may have cut it short, as Ctrl-C in a notebook does
            _Trained.last.leave()
        self._borrowed = _Process.run is not None and _Process.run._attached
        if folder is None and not self._borrowed and not in_job():
            folder = default
        self.run = attach(rank=rank, world_size=world_size, dir=folder)
        self.start = self.run.latest
        self._stretch = ExitStack()
        _Trained.last = self
        if self.start and self.run.dir in _Trained.folders:
            self.leave()
            raise Error(
                f"this program has already finished a training in {self.run.dir}, and a second "
                "would resume from the first one's checkpoint. Give each its own dir=, or in a job "
                "run each with: autoresume stage NAME -- COMMAND"
            )

    def poll(self, step: int) -> bool:
        return self.run.should_checkpoint(step)

    def busy(self) -> AbstractContextManager[None]:
        return self.run.busy()

    def begin_busy(self) -> None:
        self._stretch.enter_context(self.busy())

    def end_busy(self) -> None:
        self._stretch.close()

    @property
    def wants_last_checkpoint(self) -> bool:
        """Without one, an interruption of the lines after training would repeat its last steps."""
        return self.run.supervised or self.run.latest is not None

    def save(self, step: int, write: Callable[[Path], None], *, last: bool) -> None:
        """Training goes on if the storage fails any but the last."""
        with self.run.checkpoint(step, periodic=not last) as folder:
            if folder is not NOWHERE:
                write(folder)
            if last:
                self._mark_finished(folder)
        self.run._saves.go_on()

    def _mark_finished(self, folder: Path) -> None:
        if self.run.rank == 0:
            (folder / FINISHED).write_text(json.dumps({"job": job_id()}))

    def check_finished(self) -> bool:
        """Whether an earlier attempt of this job ended the training, perhaps by stopping early.

        Another job may have been submitted in order to train on.
        """
        if not (self.start and in_job() and (self.start.path / FINISHED).is_file()):
            return False
        job: str | None = json.loads((self.start.path / FINISHED).read_text())["job"]
        finished = job is not None and job == job_id()
        if finished and self.run.rank == 0:
            self._say_finished(self.start.step)
        return finished

    def _say_finished(self, step: int) -> None:
        warn(f"this job has finished its training, at step {step}; going on after it")

    def finish(self) -> None:
        _Trained.folders |= {self.run.dir}
        self.leave()

    def leave(self) -> None:
        """A rank that stayed without polling would look hung during a test or an export."""
        self.end_busy()
        if not self._borrowed and self.run._attached:
            self.run.detach()
