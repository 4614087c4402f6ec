"""A training call that we have stepped into. The script did not ask for us, and must not suffer."""

from __future__ import annotations

import atexit
import gc
import io
import multiprocessing
import os
import re
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from _autoresume_hook import say, step_back

from .._attach import _Process, attach
from .._failures import describe, is_storage_failure
from .._fresh import fresh_glob
from .._native import Error, give_up
from .._trainers import FINISHED, Training
from . import files, ledger
from .traits import Traits, alike

T = TypeVar("T")
_EXIT_UNFINISHED = 75
_refusals: set[str] = set()


def is_attached() -> bool:
    """By the script itself, or by a training that this one is inside of."""
    return _Process.run is not None and _Process.run._attached


def unfit(package: str, oldest: tuple[int, ...]) -> str | None:
    """Why no framework's hook can work here, if so."""
    version = sys.modules[package].__version__
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < oldest:
        return f"it needs {package} {'.'.join(map(str, oldest))} or later, and this is {version}"
    if threading.current_thread() is not threading.main_thread():
        return "it is not in the main thread, and a stop would cut the other threads' work short"
    if multiprocessing.parent_process() or sys.argv[0].endswith("default_worker.py"):
        return "it is in a worker of multiprocessing or Ray, whose parent would not see a stop"
    if "ipykernel.kernelapp" in sys.modules:
        return "it is in a notebook, which would take a stop for a crash"
    return None


def _gather(ours: T, world_size: int) -> list[T]:
    values = [ours] * world_size
    if world_size > 1:
        sys.modules["torch.distributed"].all_gather_object(values, ours)
    return values


def _attempt(action: Callable[[], T]) -> T | Error:
    try:
        return action()
    except Error as error:
        return error
    except Exception as error:
        return Error(describe(error))


def join(rank: int, world_size: int, traits: Callable[[], Traits]) -> Call | None:
    """All ranks get their call, or all step back."""
    if ledger.FULL in _refusals:  # a script may call fit() in its innermost loop
        return None
    dist = sys.modules.get("torch.distributed")
    if world_size > 1 and not (
        dist and dist.is_initialized() and dist.get_world_size() == world_size
    ):
        step_back("its ranks are not those of a PyTorch process group")
        return None
    taken = _attempt(lambda: ledger.take(traits())) if rank == 0 else None
    if isinstance(taken, Error):  # the native class cannot be pickled
        taken = (isinstance(taken, ledger.DoubtError), str(taken))  # type: ignore[assignment]
    entry: Any = _gather(taken, world_size)[0]
    if isinstance(entry, tuple):
        if entry[0]:
            _stop_in_doubt(rank, world_size, entry[1])
        _refusals.add(entry[1])
        step_back(entry[1])
        return None
    if entry.replaces:
        _visit_first_run(rank, world_size)
    call = _attempt(lambda: Call(rank, world_size, entry))
    whys = _gather(str(call) if isinstance(call, Error) else "", world_size)
    if isinstance(call, Call) and not any(whys):
        return call
    if is_attached():
        attach().detach()
    if rank == 0:
        ledger.release(entry.number)
        say(f"this training runs without our callback: {next(filter(None, whys))}")
    return None


def _visit_first_run(rank: int, world_size: int) -> None:
    """Or the job would take the next dir= for that run's new name, which the ledger rules out."""
    first = _attempt(lambda: attach(rank=rank, world_size=world_size, dir=ledger.job_folder()))
    _gather(None, world_size)
    if not isinstance(first, Error):
        _attempt(first.detach)
    _gather(None, world_size)


def _stop_in_doubt(rank: int, world_size: int, why: str) -> NoReturn:
    if rank == 0:
        say(why)
    _gather(None, world_size)  # or another rank could end the job before that is said
    give_up()
    _exit(_EXIT_UNFINISHED)


def _exit(code: int) -> NoReturn:
    """Past the script's `except` and `finally`, which might export, delete, or train on."""
    try:
        atexit._run_exitfuncs()
        for one in gc.get_objects():
            if type(one) in (io.TextIOWrapper, io.BufferedWriter):
                with suppress(OSError, ValueError):
                    one.flush()
    finally:
        os._exit(code)


def _has_stop_handler() -> bool:
    handlers = map(signal.getsignal, (signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2))
    return any(callable(one) and type(one).__name__ != "_HandlersCompose" for one in handlers)


class Call(Training):
    def __init__(self, rank: int, world_size: int, entry: ledger.Entry) -> None:
        folder = ledger.job_folder() / entry.dir
        super().__init__(rank, world_size, folder, folder)
        self.entry = entry
        self.has_ended = bool(self.start and (self.start.path / FINISHED).is_file())
        self.saving = False
        self.due = False  # save at the next poll
        self.written: Callable[[], list[files.Written]] = list
        self._stopped = self._has_trained = False
        self._had_handler = _has_stop_handler()
        if rank == 0:
            ledger.update(entry.number, run=os.path.relpath(self.run.dir, ledger.job_folder()))

    def say(self, text: str) -> None:
        if self.run.rank == 0:
            say(text)

    def decide(self, choose: Callable[[], T]) -> T:
        """Rank 0's answer, on every rank."""
        ours: Any = choose() if self.run.rank == 0 else None
        return _gather(ours, self.run.world_size)[0]  # type: ignore[no-any-return]

    def poll(self, step: int) -> bool:
        return self.run._attached and (super().poll(step) or self.due)

    def busy(self) -> AbstractContextManager[None]:
        return super().busy() if self.run._attached else nullcontext()

    @property
    def wants_last_checkpoint(self) -> bool:
        return self.run._attached

    def save(self, step: int, write: Callable[[Path], None], *, last: bool) -> None:
        """A model that cannot be saved still trains, as it would without us."""
        self._has_trained = True
        if not self.run._attached:
            return
        self.saving, self.due = True, False
        try:
            super().save(step, partial(self._write, write), last=last)
        except SystemExit as stop:
            self._stopped = stop.code == 0
            raise
        except Exception as error:
            # After any other error, the other ranks may be waiting in a collective.
            if self.run.world_size > 1 and not is_storage_failure(error):
                raise
            self.say(f"training goes on without our checkpoints: {describe(error)}")
            with suppress(Error):
                self.leave()
        finally:
            self.saving = False

    def _write(self, write: Callable[[Path], None], folder: Path) -> None:
        write(folder)
        if self.run.rank == 0:
            files.keep(self.written(), folder)

    def put_files_back(self) -> None:
        """--ckpt-from may name another run, whose files are not this one's."""
        if (start := self.start) and start.path.parent == self.run.dir:
            self.decide(lambda: files.put_back(self.written(), start.path))

    def check_finished(self) -> bool:
        if self.start and self.has_ended and self.entry.followed:
            return True
        # The script's own handler may have ended the training early, to be resumed.
        return not (self._had_handler or _has_stop_handler()) and super().check_finished()

    def _say_finished(self, step: int) -> None:
        """Only the call's end shows that nothing was trained."""

    def end(self, error: BaseException | None, result: Any = None) -> None:
        """Does not return after a stop."""
        with suppress(Error):
            self.leave()
        if self._stopped:
            _exit(0)
        if self.run.rank != 0:
            return
        if error is None and self.has_ended and not self._has_trained:
            say(
                f"the training in {self.run.dir} has finished before, so this call only loaded its "
                "end; to train anew, give --ckpt-from=none"
            )
        with suppress(OSError):  # the checkpoint says it too
            if error is None:
                ledger.update(self.entry.number, state="finished", result=result)
            elif isinstance(error, Exception):
                ledger.update(self.entry.number, state="left")
        ledger.release(self.entry.number)

    def own_checkpoints(self, folder: str, pattern: str) -> list[Path]:
        """What the script itself has saved of this call, newest first. Some may be torn."""
        folders = [folder]
        if not self.entry.since:
            folders = [one for one in alike(folder) if fresh_glob(one, pattern)]
        if len(folders) > 1 and not self.start:
            say(f"several folders like {folder} hold checkpoints; name this run's in --ckpt-from")
        found = fresh_glob(folders[0] if len(folders) == 1 else folder, pattern)
        times = {one: one.stat().st_mtime for one in found if one.exists()}
        newest = sorted(times, key=times.__getitem__, reverse=True)
        return [one for one in newest if times[one] > self.entry.since]

    def say_carried_on(self, path: Path) -> None:
        self.say(f"resuming from the script's own {path}; to start anew, give --ckpt-from=none")
