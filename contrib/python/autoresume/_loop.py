"""Counts a loop's updates and batches, and saves only where a resume can carry on exactly."""

from __future__ import annotations

import itertools
import operator
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist

from . import _generators, _gradients, _optimizers, _random, _resize, _slips
from ._attach import attach
from ._dealt import DealtFeed, Rule, is_dealt
from ._decks import Deck, NoDeckError
from ._extras import warn
from ._feed import Feed, State
from ._native import Error
from ._run import Checkpoint, Run
from ._shares import Turn, ceil_div

_FORMAT = 2  # of a DealtFeed's place. Any other is still one that release 0.3 can read


def is_distributed() -> bool:
    return dist.is_available() and dist.is_initialized()


def read(path: Path, map_location: Any = "cpu") -> Any:
    """A state_dict may hold any object, and the run's folder is the user's own."""
    return torch.load(path, map_location=map_location, weights_only=False)


def _up_to_date(place: State) -> State:
    """Release 0.2.0 noted less, and knew a generator by the path of its owner."""
    for state in (place["generators"], place["epoch_start"]):
        if state and "gradients" not in place:
            state["loader"] = {f"{path}.generator": one for path, one in state["loader"].items()}
    return {"open": 0, "gradients": {}, "after_break": False, **place}


class BaseLoop(ABC):
    """`step` counts finished updates, `epoch` finished epochs, and `batch` this epoch's batches."""

    _KIND: str
    _DUE: str  # how a script asks whether a batch ends its update

    def __init__(self, feed: Feed | None, global_batch: int | None) -> None:
        self._feed = feed
        self._rule = None if global_batch is None else self._check_rule(global_batch)
        self.run: Run = (
            attach(rank=dist.get_rank(), world_size=dist.get_world_size())
            if is_distributed()
            else attach()
        )
        self.step = self.epoch = self.batch = 0
        self._fed = False  # batches() has run in this process
        self._in_epoch = False
        self._in_body = False  # of a loop over batches()
        self._accumulating = False  # a batch has been given out since the last update
        self._poll_due = False
        self._epoch_start: State | None = None  # the generators as the epoch began
        self._loaded: State | None = None  # a place that batches() has yet to go back to
        self._open = 0  # batches since the last update
        self._widest = 0  # the most batches that an update has had
        self._epoch_length = 0  # the batches of the last one, which a `break` may have ended
        self._last_epoch: int | None = None  # as epochs() was told
        self._watch: _slips.Watch | None = None
        if feed:
            feed.speaks = self.run.rank == 0
        if self._rule:
            self._deal(self._rule)
        if latest := self.run.latest:
            self._restore(latest)
        elif isinstance(self._feed, DealtFeed) and self._feed.each % self._feed.deck.ways:
            self._say(_resize.kept(self._feed))

    @abstractmethod
    def _save_objects(self, folder: Path) -> None: ...

    @abstractmethod
    def _load_objects(self, folder: Path, ranks: int) -> None:
        """So many `ranks` have saved it."""

    @abstractmethod
    def _parameters(self) -> Iterator[torch.Tensor]: ...

    @abstractmethod
    def _all_optimizers(self) -> Iterable[Any]: ...

    @abstractmethod
    def _all_objects(self) -> Iterable[Any]: ...

    @abstractmethod
    def _deck(self) -> Deck:
        """Raises NoDeckError if the loader has none."""

    @abstractmethod
    def _notes(self) -> State:
        """What `_take_up` needs of this attempt."""

    @abstractmethod
    def _take_up(self, place: State) -> list[str]:
        """Chooses the feed for rank 0's saved place, and returns what that leaves different."""

    def _around_batch(self) -> AbstractContextManager[None]:
        return nullcontext()

    @property
    def is_filler(self) -> bool:
        """Whether this batch only keeps its rank in step. Leave it out of your metrics."""
        turn = self._turn()
        return bool(turn and turn.is_filler)

    def epochs(self, count: int) -> Iterator[int]:
        """As range(loop.epoch, count), and keeps `run.total` at the step where that will end."""
        if self._feed is None:
            raise Error("epochs() needs a loader; without one, set loop.run.total yourself")
        self._last_epoch = operator.index(count) - 1
        self._tell_total()
        return iter(range(self.epoch, count))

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
        self._widest, self._open = max(self._widest, self._open), 0
        self._tell_total()
        self._poll_due = True
        if self._feed is None:
            self._poll()

    def end_epoch(self) -> None:
        """After a `break` that ends the epoch, so that a resume does not go on with its rest."""
        if self._in_epoch:
            self._epoch_length = self.batch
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

    def _say(self, text: str) -> None:
        if self.run.rank == 0:
            warn(text)

    def _turn(self) -> Turn | None:
        """This batch's part in its update, if we choose that."""
        feed = self._feed
        if isinstance(feed, DealtFeed) and feed.rule and self._in_epoch and self.batch:
            return feed.turn(self.batch)
        return None

    def _accumulation(self) -> int:
        """This rank's batches in an update, or 0 until that is known."""
        dealt = self._feed.accumulation if isinstance(self._feed, DealtFeed) else 0
        return dealt or self._widest

    def _tell_total(self) -> None:
        if self._last_epoch is None or self._feed is None or self._open:
            return
        length, each = self._epoch_length or self._feed.length(), self._accumulation()
        if length and each and self.epoch <= self._last_epoch:
            rest = ceil_div(max(0, length - self.batch), each)
            later = (self._last_epoch - self.epoch) * ceil_div(length, each)
            self.run._offer_total(self.step + rest + later)

    def _check_rule(self, global_batch: int) -> Rule:
        try:
            wanted = operator.index(global_batch)
        except TypeError:
            raise TypeError(
                f"global_batch is a {type(global_batch).__name__}; give the number of samples in "
                "an update, over all ranks"
            ) from None
        try:
            deck = self._deck()
            if not deck.size or deck.splits:
                raise NoDeckError("the loader does not give each rank batches of its batch_size")
        except NoDeckError as why:
            raise ValueError(
                f"global_batch cannot be kept, since {why}; change that, or leave global_batch out"
            ) from None
        if wanted < deck.size or wanted % deck.size:
            raise ValueError(
                f"global_batch={wanted} is no multiple of the loader's batch_size={deck.size}; "
                f"give {max(1, round(wanted / deck.size)) * deck.size}, or change batch_size"
            )
        return Rule(wanted)

    def _deal(self, rule: Rule | None) -> DealtFeed:
        feed = self._feed = DealtFeed(self._deck(), rule)
        feed.speaks = self.run.rank == 0
        return feed

    def _layout(self) -> State | None:
        with suppress(NoDeckError):
            return self._deck().layout()
        return None

    def _batches(self, feed: Feed) -> Iterator[Any]:
        self.end_epoch()  # if the caller left the last one early
        for batch in self._begin_epoch(feed):
            self.batch += 1
            self._open += 1
            self._accumulating, self._poll_due, self._in_body = True, False, True
            try:
                with self._watched(), self._around_batch():
                    yield batch
            finally:  # a `break` comes here too
                self._in_body = False
            # After a save at the last batch, the next attempt would run an empty epoch, and the
            # lines after it would find no loss to report. That poll waits for the next epoch.
            if self._poll_due and not feed.is_last(self.batch):
                self._poll()
        self.end_epoch()

    @contextmanager
    def _watched(self) -> Iterator[None]:
        """Where we choose the accumulation, the script must follow it."""
        turn, watch, step = self._turn(), self._watch, self.step
        ends_epoch = self._feed and self._feed.is_last(self.batch)
        satisfied = watch and watch.updates >= _slips.UPDATES and not ends_epoch
        if turn is None or satisfied or (watch and watch.slip):
            yield
            return
        watch = self._watch = watch or _slips.Watch(self._all_objects(), self._DUE)
        with watch.batch(last=turn.ends_update, counted=lambda: self.step > step):
            yield
        if watch.slip:
            text = f"the updates depend on the number of ranks: in batch {self.batch}, {watch.slip}"
            if self._is_steered():
                raise Error(text)
            self._say(text)  # its own accumulation would have shown the same

    def _is_steered(self) -> bool:
        """Whether a slip would make the updates other than the script means them."""
        return self._rule is not None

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
            "format": _FORMAT if isinstance(feed, DealtFeed) else 1,
            "kind": self._KIND,
            "epoch": self.epoch,
            "batch": self.batch,
            "shape": self._shape(),
            "layout": self._layout(),
            "notes": self._notes(),
            "open": self._open,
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
        resized, seeded = place["shape"]["ranks"] != self.run.world_size, _random.capture()
        with _optimizers.loading(latest.path, self._all_optimizers()):
            self._load_objects(latest.path, place["shape"]["ranks"])
        self.step, self.epoch = latest.step, place["epoch"]
        differences = self._take_up(place)
        if self.run.rank and not resized:
            place = self._read_place(latest.path, self.run.rank)
        if place["shape"] == self._shape():
            self._go_to(place)
        elif resized or is_dealt(place) or isinstance(self._feed, DealtFeed):
            _random.restore(seeded)
            _random.branch(self.step)
            self._carry_over(self._read_place(latest.path, 0), differences)
        else:
            self._start_epoch_again(place)

    def _carry_over(self, place: State, differences: list[str]) -> None:
        """Goes on from rank 0's place, in another shape."""
        generators = self._get_generators()
        ours = {**self._place(generators, False), "epoch_start": generators, "after_break": False}
        try:
            where = self._find_place(place, ours)
        except NoDeckError as why:  # repeating some samples is the lesser harm
            where = f"epoch {self.epoch} begins"
            if place["batch"]:
                where = (
                    f"epoch {self.epoch} starts again and repeats {place['batch']} batches of each "
                    f"earlier rank, since {why}"
                )
        if isinstance(self._feed, DealtFeed) and self._feed.rule:
            differences.insert(0, _resize.kept(self._feed))
        if place["gradients"]:
            differences.append("the gradients of an unfinished update are dropped")
        changes = _resize.changes(place["shape"], self._shape())
        self._say("; ".join(filter(None, [f"{changes} at step {self.step}", where, *differences])))
        self._go_to(ours)

    def _find_place(self, place: State, ours: State) -> str:
        """Puts it in `ours`, and returns words for it."""
        feed = self._feed
        if feed is None:
            return ""
        if not isinstance(feed, DealtFeed):
            self._deck()
            raise NoDeckError("the loader has changed")
        data = ours["data"] = _resize.carried_over(place, feed)
        if not (data and data["start"]):
            return f"epoch {self.epoch} begins"
        ours["batch"], done = data["first"], min(data["start"], feed.deck.samples)
        return f"epoch {self.epoch} goes on after {done} of its {_resize.unit(feed.deck)}"

    def _go_to(self, place: State) -> None:
        self.batch, self._open = place["batch"], place["open"]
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
        return _up_to_date(place)

    def _start_epoch_again(self, place: State) -> None:
        """Repeating some samples is the lesser harm, beside skipping some."""
        if self._feed:
            self._feed.skip_to(self.epoch)
        changes = _resize.changes(place["shape"], self._shape())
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
