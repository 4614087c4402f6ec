"""Counts a loop's updates and batches, and saves only where a resume can carry on exactly."""

from __future__ import annotations

import itertools
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist

from . import _generators, _gradients, _optimizers, _random
from ._attach import attach
from ._extras import warn
from ._feed import Feed, State
from ._native import Error
from ._run import Checkpoint, Run

_FORMAT = 1


def is_distributed() -> bool:
    return dist.is_available() and dist.is_initialized()


def read(path: Path, map_location: Any = "cpu") -> Any:
    """A state_dict may hold any object, and the run's folder is the user's own."""
    return torch.load(path, map_location=map_location, weights_only=False)


class BaseLoop(ABC):
    """`step` counts finished updates, `epoch` finished epochs, and `batch` this epoch's batches."""

    _KIND: str

    def __init__(self, feed: Feed | None) -> None:
        self.run: Run = (
            attach(rank=dist.get_rank(), world_size=dist.get_world_size())
            if is_distributed()
            else attach()
        )
        self.step = self.epoch = self.batch = 0
        self._feed = feed
        self._fed = False  # batches() has run in this process
        self._in_epoch = False
        self._in_body = False  # of a loop over batches()
        self._accumulating = False  # a batch has been given out since the last update
        self._poll_due = False
        self._epoch_start: State | None = None  # the generators as the epoch began
        self._loaded: State | None = None  # a place that batches() has yet to go back to
        if feed:
            feed.speaks = self.run.rank == 0
        if latest := self.run.latest:
            self._restore(latest)

    @abstractmethod
    def _save_objects(self, folder: Path) -> None: ...

    @abstractmethod
    def _load_objects(self, folder: Path, rank: int) -> None:
        """`rank` is the one whose files this process reads."""

    @abstractmethod
    def _parameters(self) -> Iterator[torch.Tensor]: ...

    @abstractmethod
    def _all_optimizers(self) -> Iterable[Any]: ...

    def batches(self) -> Iterator[Any]:
        """The rest of the epoch. A save that the job asks for happens between two batches."""
        if self._feed is None:
            raise Error("batches() needs a loader; give the Loop one as loader=")
        return self._batches(self._feed)

    def step_done(self) -> None:
        """Counts an optimizer update. Without a loader, it also saves if the job asks."""
        if self._feed and not self._fed:
            raise Error("this loop would never save; iterate over loop.batches(), not the loader")
        self.step += 1
        self._accumulating = False
        self._poll_due = True
        if self._feed is None:
            self._poll()

    def end_epoch(self) -> None:
        """After a `break` that ends the epoch, so that a resume does not go on with its rest."""
        if self._in_epoch:
            self.epoch, self.batch, self._in_epoch = self.epoch + 1, 0, False

    def save(self, *, keep: bool = False, periodic: bool = False) -> None:
        """Saves unasked. Every rank must call it.

        With `keep`, the checkpoint is never pruned. With `periodic`, training goes on if the
        storage fails it.
        """
        # Below the inner loop, the batches are whole and their gradients are saved: a refusal
        # there would come only as the training ends. An exception may have cut a batch short.
        if self._accumulating and (self._in_body or not self._feed or sys.exc_info()[1]):
            raise Error(
                "a save here would cut the accumulation since the last step_done(); "
                "save after an update, or below the loop over batches()"
            )
        self._save(keep=keep, periodic=periodic, in_batches=False)

    def _batches(self, feed: Feed) -> Iterator[Any]:
        self.end_epoch()  # if the caller left the last one early
        for batch in self._begin_epoch(feed):
            self.batch += 1
            self._accumulating, self._poll_due, self._in_body = True, False, True
            try:
                yield batch
            finally:  # a `break` comes here too
                self._in_body = False
            # After a save at the last batch, the next attempt would run an empty epoch, and the
            # lines after it would find no loss to report. That poll waits for the next epoch.
            if self._poll_due and not feed.is_last(self.batch):
                self._poll()
        self.end_epoch()

    def _begin_epoch(self, feed: Feed) -> Iterator[Any]:
        loaded = self._loaded
        if loaded and self.batch:
            if feed.speaks and _random.has_drawn_since(loaded["generators"]["global"]):
                warn(
                    f"random numbers were drawn before batches(), as epoch {self.epoch} resumes; "
                    "if they shuffle or choose the data, samples repeat or are skipped. Seed them "
                    "by epoch, with a generator of their own"
                )
            self._epoch_start, feed.began_warm = loaded["epoch_start"], loaded["began_warm"]
            self._set_generators(loaded["epoch_start"])
            batches = feed.resume(loaded["data"], self.batch)
            self._set_generators(loaded["generators"])
        else:
            if loaded and loaded["in_batches"]:  # the lines above the inner loop have run again
                self._set_generators(loaded["generators"])
            if self._poll_due:
                self._poll()
            self._epoch_start, feed.began_warm = self._get_generators(), feed.is_warm()
            batches = feed.start()
            if loaded and feed.is_stream:
                batches = self._unless_empty(feed, batches, self._epoch_start)
        self._loaded, self._fed, self._in_epoch = None, True, True
        return batches

    def _unless_empty(self, feed: Feed, batches: Iterator[Any], start: State) -> Iterator[Any]:
        """A stream that was loaded at its end may stay there for one pass, which is no epoch."""
        for first in batches:
            return itertools.chain([first], batches)
        self._set_generators(start)
        return feed.start()

    def _poll(self) -> None:
        self._poll_due = False
        if self.run.should_checkpoint(self.step):
            self._save(keep=False, periodic=True, in_batches=True)
            self.run._saves.go_on()  # a final save is a call of save()

    def _save(self, *, keep: bool, periodic: bool, in_batches: bool) -> None:
        with self.run.checkpoint(self.step, keep, periodic=periodic) as folder:
            generators = self._get_generators()
            try:
                # The collective part is first: a rank that failed before it would strand others.
                self._save_objects(folder)
                place = self._loaded or self._place(generators, in_batches)
                torch.save(place, folder / f"loop-{self.run.rank}.pt")
                if self.run.rank == 0:
                    _optimizers.note_types(folder, self._all_optimizers())
            finally:
                self._set_generators(generators)  # or the result would depend on when we saved

    def _place(self, generators: State, in_batches: bool) -> State:
        feed = self._feed
        return {
            "format": _FORMAT,
            "kind": self._KIND,
            "epoch": self.epoch,
            "batch": self.batch,
            "shape": self._shape(),
            "generators": generators,
            "epoch_start": self._epoch_start,
            "in_batches": in_batches,
            "after_break": self._in_epoch and not (in_batches or self._in_body),
            "gradients": _gradients.capture(self._parameters()) if self._accumulating else {},
            "began_warm": bool(feed and feed.began_warm),
            "data": feed.state() if feed and self._fed else None,
        }

    def _shape(self) -> State:
        return {"ranks": self.run.world_size, **(self._feed.shape() if self._feed else {})}

    def _restore(self, latest: Checkpoint) -> None:
        place = self._read_place(latest.path, 0)
        rank = self.run.rank if place["shape"]["ranks"] == self.run.world_size else 0
        if rank:
            place = self._read_place(latest.path, rank)
        with _optimizers.loading(latest.path, self._all_optimizers()):
            self._load_objects(latest.path, rank)
        self.step, self.epoch = latest.step, place["epoch"]
        if place["shape"] != self._shape():
            self._start_epoch_again(place)
            return
        self.batch = place["batch"]
        _gradients.restore(self._parameters(), place["gradients"])
        self._accumulating = bool(place["gradients"])
        if place["after_break"] and self.run.rank == 0:
            warn(
                f"step {self.step} was saved after a break, and epoch {self.epoch} goes on after "
                f"{self.batch} batches; if the break ends the epoch, call loop.end_epoch() after it"
            )
        if self._feed and place["data"] is None:
            self._feed.skip_to(self.epoch)
        elif self._feed:
            self._feed.prepare(place["data"], mid_epoch=self.batch > 0)
            self._loaded = place
            if self._feed.speaks and not self._feed.keeps_draws(mid_epoch=self.batch > 0):
                warn(
                    f"resuming after {self.batch} batches of epoch {self.epoch}; if the data set "
                    "draws random numbers, they will differ from an unbroken run's unless it "
                    "seeds them by epoch and index"
                )
        self._set_generators(place["generators"])

    def _read_place(self, folder: Path, rank: int) -> State:
        fix = "load it yourself, or start afresh with --ckpt-from=none or another folder"
        path = folder / f"loop-{rank}.pt"
        if not path.is_file():
            raise Error(f"{folder} has no {path.name}, so no Loop has saved it; {fix}")
        place: State = read(path)
        if place["format"] > _FORMAT:
            raise Error(f"{folder} was saved by a later release; upgrade slurm-autoresume")
        if place["kind"] != self._KIND:
            raise Error(f"{folder} was saved by {place['kind']}, not {self._KIND}; {fix}")
        return place

    def _start_epoch_again(self, place: State) -> None:
        """Repeating some samples is the lesser harm, beside skipping some."""
        if self._feed:
            self._feed.skip_to(self.epoch)
        then, now = place["shape"], self._shape()
        changes = " and ".join(
            f"the number of {name} changed from {then.get(name)} to {now.get(name)}"
            for name in {**then, **now}
            if then.get(name) != now.get(name)
        )
        repeated = place["batch"]
        again = f", and epoch {self.epoch} starts again after {repeated} of its batches"
        if self.run.rank == 0:
            warn(
                f"{changes}, so this resume is not exact: the state of step {self.step} is loaded, "
                f"but the random generators start from their seeds{again if repeated else ''}"
            )

    def _own_generators(self) -> dict[str, Any]:
        return self._feed.generators() if self._feed else {}

    def _get_generators(self) -> State:
        own = {path: _generators.capture(one) for path, one in self._own_generators().items()}
        return {"global": _random.capture(), "loader": own}

    def _set_generators(self, state: State) -> None:
        _random.restore(state["global"])
        for path, generator in self._own_generators().items():
            if path in state["loader"]:
                _generators.restore(generator, state["loader"][path])
