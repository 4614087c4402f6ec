"""The checkpoint blocks, and the thread that commits one in the background."""

from __future__ import annotations

import atexit
import logging
import operator
import os
import threading
import traceback
from collections.abc import Iterable
from concurrent.futures import Future
from contextlib import AbstractContextManager
from pathlib import Path
from types import TracebackType
from typing import Any, Protocol, SupportsIndex, Union

from ._native import CheckpointError, Error, Handle

_REASON_MAX = 400


class StagedWrite(Protocol):
    """PyTorch's AsyncSaveResponse: the state is first copied, and then written."""

    @property
    def staging_completion(self) -> Future[Any]: ...
    @property
    def upload_completion(self) -> Future[Any]: ...


Writer = Union["Future[Any]", StagedWrite]


def _describe(error: BaseException) -> str:
    text = "".join(traceback.format_exception_only(type(error), error))
    text = " ".join(text.replace("\0", " ").split()).encode("utf-8", "backslashreplace").decode()
    if len(text) <= _REASON_MAX:
        return text
    # PyTorch's text is a whole traceback, with the cause at its end.
    return f"{text[: _REASON_MAX // 2]} ... {text[-_REASON_MAX // 2 :]}"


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

    def __init__(self, handle: Handle, step: int) -> None:
        self.handle = handle
        self._step = step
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
            if block_error is None:
                self.failure = failure
                logging.getLogger("autoresume").error("autoresume: %s", failure)
        finally:
            self.copies, self.writes = [], []
            self._ended.set()

    def _end(self, error: BaseException | None) -> None:
        if error is None:
            self.stop = self.handle._end_background(None)
            return
        why = _describe(error)
        self.handle._end_background(why.encode())
        raise CheckpointError(
            f"the checkpoint of step {self._step} was abandoned: {why}"
        ) from error


class Saves:
    """What a run's checkpoint blocks share."""

    def __init__(self) -> None:
        self.lock = threading.Lock()  # held inside a block
        self.open: _Commit | None = None  # of the block that we are in
        self._under_way: _Commit | None = None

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
        atexit.register(self._check_at_exit)
        commit.start(error)

    def collect(self) -> CheckpointError | None:
        """Waits for the commit under way, and gives its failure once. A fork has no part in it."""
        commit = self._under_way
        if commit is None or commit.pid != os.getpid():
            return None
        commit.wait()
        self._under_way = None
        atexit.unregister(self._check_at_exit)
        return commit.failure

    def _check_at_exit(self) -> None:
        """A program whose last checkpoint failed unnoticed must not look as if it had succeeded."""
        commit = self._under_way
        if commit and commit.failure and commit.pid == os.getpid():
            commit.handle._fail_at_exit()


# Not @contextmanager: that assigns to the exception, which a frozen dataclass refuses.
class Save(AbstractContextManager[Path, None]):
    def __init__(self, handle: Handle, saves: Saves, step: SupportsIndex, keep: bool) -> None:
        self._handle = handle
        self._saves = saves
        self._step = step
        self._keep = keep
        self._earlier: CheckpointError | None = None

    def __enter__(self) -> Path:
        if not self._saves.lock.acquire(blocking=False):
            raise Error("a checkpoint is already under way in this process; leave its block first")
        try:
            self._earlier = self._saves.collect()
        except BaseException:
            self._saves.lock.release()
            raise
        try:
            return Path(os.fsdecode(self._begin()))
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
        if self._leave(error):
            raise SystemExit(0)
        # Not on the way in: that would cost this checkpoint too, and leave other ranks alone in it.
        if error is None and self._earlier:
            raise self._earlier

    def _leave(self, error: BaseException | None) -> bool:
        try:
            return self._end(error)
        finally:
            self._saves.lock.release()

    def _begin(self) -> bytes:
        return self._handle._begin(self._step, self._keep, False)[0]

    def _end(self, error: BaseException | None) -> bool:
        """Returns whether to stop."""
        if error is None:
            return self._handle._commit()
        self._handle._abort(_describe(error).encode())
        return False


class BackgroundSave(Save):
    _stands_still = False  # the job wants to stop, so training waits for the commit

    def _begin(self) -> bytes:
        step = operator.index(self._step)
        folder, self._stands_still = self._handle._begin(step, self._keep, True)
        self._saves.open = _Commit(self._handle, step)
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
        failure = self._saves.collect() if self._stands_still else None
        if failure:
            raise failure
        return commit.stop

    def _prepare(self, commit: _Commit) -> None:
        if not commit.handed_over:
            raise Error(
                "a background checkpoint needs run.commit_when(future) inside its block; "
                "a rank with no writer calls run.commit_when()"
            )
        for copy in commit.copies:  # the next update must not change what is being copied
            copy.exception()
