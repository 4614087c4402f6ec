"""The checkpoint blocks, and the thread that commits one in the background."""

from __future__ import annotations

import atexit
import logging
import operator
import os
import threading
from collections.abc import Iterable
from concurrent.futures import Future
from contextlib import AbstractContextManager
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Protocol, SupportsIndex, Union

from ._extras import warn
from ._failures import describe, is_storage_failure
from ._fresh import fresh
from ._leaving import all_ranks_leave
from ._native import CheckpointError, Error, Handle

if TYPE_CHECKING:
    from ._run import Run

# Python cannot skip a block. One whose save could not begin gets this, and ends at its first write.
NOWHERE = Path(os.devnull, "no-checkpoint")


class StagedWrite(Protocol):
    """PyTorch's AsyncSaveResponse: the state is first copied, and then written."""

    @property
    def staging_completion(self) -> Future[Any]: ...
    @property
    def upload_completion(self) -> Future[Any]: ...


Writer = Union["Future[Any]", StagedWrite]


def _await_all(futures: Iterable[Future[Any]]) -> BaseException | None:
    """Returns the first error, but only once nothing writes in the folder any more."""
    first = None
    for future in futures:
        try:
            future.result()
        except BaseException as error:  # PyTorch's CheckpointException is no Exception
            first = error if first is None else first
    return first


class _Commit:
    """Waits for the writers and commits, in a thread of its own.

    A future's callback would run in the writer's pool or in the training thread, and hold it up.
    """

    def __init__(self, save: Save) -> None:
        self._save = save
        self._ended = threading.Event()
        self.pid = os.getpid()
        self.copies: list[Future[Any]] = []
        self.writes: list[Future[Any]] = []
        self.handed_over = False
        self.stop = False
        self.failure: CheckpointError | None = None

    def start(self, error: BaseException | None) -> None:
        """With the block's `error`, which the caller has seen, the checkpoint is abandoned."""
        if error is not None and not self.writes:
            self._finish(error)
            return
        # No daemon, so the interpreter's exit waits for it.
        thread = threading.Thread(None, self._finish, "autoresume-commit", [error], daemon=False)
        try:
            thread.start()
        except RuntimeError:  # the process may have no more threads, or is exiting
            self._finish(error)

    def wait(self) -> None:
        self._ended.wait()

    def _finish(self, block_error: BaseException | None) -> None:
        try:
            error = _await_all(self.copies + self.writes)
            self._end(error if block_error is None else block_error)
        except CheckpointError as failure:
            if block_error is None and not self._save.excuse(failure):
                self.failure = failure
                logging.getLogger("autoresume").error("autoresume: %s", failure)
        finally:
            self.copies, self.writes = [], []
            self._ended.set()

    def _end(self, error: BaseException | None) -> None:
        save = self._save
        if save.lost:
            raise save.lost
        if error is None:
            self.stop = save.run._end_background(None)
            return
        why = save.explain(error)
        save.run._end_background(why.encode())
        raise CheckpointError(f"the checkpoint of step {save.step} was abandoned: {why}") from error


class Saves:
    """What a run's checkpoint blocks share."""

    def __init__(self) -> None:
        self.lock = threading.Lock()  # held inside a block
        self.open: _Commit | None = None  # of the block that we are in
        self._under_way: _Commit | None = None
        self._excused: tuple[int, str] | None = None  # the last save's step, and why it failed
        self._pid = os.getpid()

    def add_writers(self, writers: Iterable[Writer]) -> None:
        if self.open is None:
            raise Error("call commit_when inside `with run.checkpoint(step, background=True)`")
        for writer in writers:
            if isinstance(writer, Future):
                self.open.writes.append(writer)
            elif hasattr(writer, "upload_completion"):
                self.open.copies.append(writer.staging_completion)
                self.open.writes.append(writer.upload_completion)
            else:
                raise TypeError(
                    "commit_when takes a concurrent.futures.Future or the result of async_save, "
                    f"not {type(writer).__name__}"
                )
        self.open.handed_over = True

    def start(self, commit: _Commit, error: BaseException | None) -> None:
        self._under_way = commit
        commit.start(error)

    def collect(self) -> CheckpointError | None:
        """Waits for the commit under way, and gives its failure once. A fork has no part in it."""
        commit = self._under_way
        if commit is None or commit.pid != os.getpid():
            return None
        commit.wait()
        self._under_way = None
        return commit.failure

    def excuse(self, step: int, why: str) -> None:
        self._excused = step, why

    def go_on(self) -> None:
        """Says that the last save was not the program's final one."""
        self._excused = None

    def settle(self, handle: Handle) -> CheckpointError | None:
        """As collect. A periodic save that no step has followed may be the final one after all."""
        failure = self.collect()
        excused, self._excused = self._excused, None
        if excused and self._pid == os.getpid() and handle._polled <= excused[0]:
            step, why = excused
            return CheckpointError(f"step {step} is the last, and has no checkpoint: {why}")
        return failure

    def watch_exit(self, handle: Handle) -> None:
        self.unwatch_exit()
        atexit.register(self._check_at_exit, handle)

    def unwatch_exit(self) -> None:
        atexit.unregister(self._check_at_exit)

    def _check_at_exit(self, handle: Handle) -> None:
        """A program whose last checkpoint failed unnoticed must not look as if it had succeeded."""
        if self.settle(handle):
            warn("the program's last checkpoint failed, so its exit status is 1")
            handle._fail_at_exit()


# Not @contextmanager: that assigns to the exception, which a frozen dataclass refuses.
class Save(AbstractContextManager[Path]):
    def __init__(self, run: Run, step: SupportsIndex, keep: bool, periodic: bool) -> None:
        self.run = run
        self._saves = run._saves
        self.step = operator.index(step)
        self._keep = keep
        self._periodic = periodic
        self._earlier: CheckpointError | None = None
        self.lost: CheckpointError | None = None  # why a periodic save has no folder
        self._folder = NOWHERE

    def __enter__(self) -> Path:
        if not self._saves.lock.acquire(blocking=False):
            raise Error("a checkpoint is already under way in this process; leave its block first")
        try:
            self._earlier = self._saves.collect()
        except BaseException:
            self._saves.lock.release()
            raise
        try:
            self._saves.go_on()
            self._saves.watch_exit(self.run)
            self._periodic |= self.run.reason is not None  # the job will ask again
            return self._begin()
        except BaseException as error:
            # A signal that came during the wait raises here, after the checkpoint has begun.
            self._leave(error)
            raise

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> bool:
        try:
            if self._leave(error):
                raise SystemExit(0)
        except CheckpointError as failure:
            if not self.excuse(failure):
                raise
        if error is not None and not self.excuse(error):
            return False
        # Not on the way in: that would cost this checkpoint too, and leave other ranks alone in it.
        if self._earlier:
            raise self._earlier
        return True

    def explain(self, error: BaseException) -> str:
        """Without a coordinator, a rank that finds the disk full deletes the shared folder."""
        shared = self._periodic and self.run.world_size > 1
        if shared and not self.lost and not os.path.isdir(fresh(self._folder)):
            self.lost = CheckpointError(
                f"the save was cleared away; check that there is free space in {self.run.dir}"
            )
        return describe(self.lost or error)

    def excuse(self, error: BaseException) -> bool:
        """Whether training goes on without this checkpoint. Every rank comes to the same answer."""
        if self.lost and not isinstance(error, (KeyboardInterrupt, SystemExit)):
            error = self.lost
        if not (self._periodic and is_storage_failure(error)):
            return False
        if not all_ranks_leave(self.run, self.step, self._folder):
            warn(
                f"the checkpoint of step {self.step} failed, and some ranks have not left it, so "
                "training cannot go on; they may wait in a collective that follows a write"
            )
            return False
        why = str(error) if isinstance(error, CheckpointError) else describe(error)
        if self.run.rank == 0:
            warn(f"training goes on without a checkpoint of step {self.step}: {why}")
        self._saves.excuse(self.step, why)
        return True

    def _leave(self, error: BaseException | None) -> bool:
        try:
            return self._end(error)
        finally:
            self._saves.lock.release()

    def _get_folder(self, *, background: bool) -> tuple[Path, bool]:
        try:
            folder, stands_still = self.run._begin(self.step, self._keep, background)
        except CheckpointError as refusal:
            if not (self._periodic and is_storage_failure(refusal)):
                raise
            self.lost = refusal
            return NOWHERE, False
        self._folder = Path(os.fsdecode(folder))
        return self._folder, stands_still

    def _begin(self) -> Path:
        return self._get_folder(background=False)[0]

    def _end(self, error: BaseException | None) -> bool:
        """Returns whether to stop."""
        if error is not None:
            self.run._abort(self.explain(error).encode())
            return False
        if self.lost:
            raise self.lost
        return self.run._commit()


class BackgroundSave(Save):
    _stands_still = False  # the job wants to stop, so training waits for the commit

    def _begin(self) -> Path:
        folder, self._stands_still = self._get_folder(background=True)
        self._saves.open = _Commit(self)
        return folder

    def _end(self, error: BaseException | None) -> bool:
        commit, self._saves.open = self._saves.open, None
        if commit is None or commit.pid != os.getpid():
            return super()._end(error)
        if error is not None:
            self._saves.start(commit, error)
            return False
        try:
            self._prepare(commit)
        except BaseException as late_error:
            self._saves.start(commit, late_error)
            raise
        self._saves.start(commit, None)
        if self._stands_still:
            self._earlier = self._saves.collect() or self._earlier
        return commit.stop

    def _prepare(self, commit: _Commit) -> None:
        if not commit.handed_over:
            raise Error(
                "a background checkpoint needs run.commit_when(future) inside its block; "
                "a rank with no writer calls run.commit_when()"
            )
        for copy in commit.copies:  # the next update must not change what is being copied
            copy.exception()
