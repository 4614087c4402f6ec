"""Resumes an Accelerate loop: what `save_state` covers, and the place in the data."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from ._extras import needs

with needs("accelerate", "accelerate", "torch"):
    from accelerate import Accelerator  # type: ignore[import-untyped]
    from torch.nn import Module
    from torch.optim import Optimizer

    from . import _resize
    from ._dealt import DealtFeed, Rule, is_dealt
    from ._decks import NoDeckError
    from ._devices import to_our_devices
    from ._feed import State
    from ._loop import BaseLoop, read
    from ._pace import Pace
    from ._prepared import PreparedFeed
    from ._prepared_deck import PreparedDeck

__all__ = ["Loop"]


class Loop(BaseLoop):
    """Loads the newest checkpoint into the accelerator, and saves its state when the job asks.

        loop = Loop(accelerator, loader)
        for epoch in range(loop.epoch, epochs):
            for batch in loop.batches():
                with accelerator.accumulate(model):
                    ...
                    optimizer.step()
                loop.step_done()

    Make the loop on every rank, after `prepare` and `register_for_checkpointing`.

    On another number of ranks it changes the accumulation, so that each update keeps its samples.
    Their number is `global_batch`, or else what the run's first ranks made it.
    """

    _KIND = "autoresume.accelerate.Loop"
    _DUE = "accelerator.sync_gradients"

    def __init__(
        self, accelerator: Accelerator, loader: Any = None, *, global_batch: int | None = None
    ) -> None:
        if not isinstance(accelerator, Accelerator):
            raise TypeError(f"give the Accelerator first, not a {type(accelerator).__name__}")
        self._accelerator = accelerator
        self._prepared = loader
        self._own_feed = None if loader is None else PreparedFeed(loader, accelerator)
        self._pace = Pace(accelerator)
        if global_batch is not None and (why := self._pace.refusal()):
            raise ValueError(f"global_batch cannot be kept, since {why}; leave it out")
        super().__init__(self._own_feed, global_batch)

    def step_done(self) -> None:
        """Counts an update, unless `accumulate` is still gathering gradients."""
        if self._accelerator.sync_gradients:
            self._pace.count_update(self._open)
            super().step_done()
        else:
            self._accumulating = True

    def _accumulation(self) -> int:
        return max(self._widest, int(self._accelerator.gradient_accumulation_steps))

    def _is_steered(self) -> bool:
        return super()._is_steered() or self._pace.accumulates_more()

    def _around_batch(self) -> AbstractContextManager[None]:
        feed, turn = self._feed, self._turn()
        if turn and isinstance(feed, DealtFeed):
            weight = 0 if turn.is_filler else feed.deck.ways / feed.each
            return self._pace.steering(weight, first=self._open == 1, last=turn.ends_update)
        return self._pace.watching()

    def _deck(self) -> PreparedDeck:
        if self._prepared is None:
            raise NoDeckError("the loop has no loader")
        return PreparedDeck(self._prepared, self._accelerator)

    def _deal(self, rule: Rule | None) -> DealtFeed:
        feed = super()._deal(rule)
        if rule:
            self._pace.keep(rule, feed.accumulation)
        return feed

    def _layout(self) -> State | None:
        return self._dispatch_layout() or super()._layout()

    def _dispatch_layout(self) -> State | None:
        return self._own_feed.dispatch_layout() if self._own_feed else None

    def _notes(self) -> State:
        return self._pace.notes()

    def _take_up(self, place: State) -> list[str]:
        resized = place["shape"]["ranks"] != self.run.world_size
        self._pace.load(place.get("notes"), resized=resized)
        if self._rule:
            return self._pace.hold_schedules()
        if not (resized or self._pace.saved_rule):
            if is_dealt(place):
                with suppress(NoDeckError):
                    self._deal(None)
            return []
        try:
            return self._keep_global_batch(place, resized)
        except NoDeckError as why:
            with suppress(NoDeckError):
                self._deal(None)
            if not resized or (self._accelerator.split_batches and self._prepared is not None):
                return self._pace.check_schedules()
            times = self.run.world_size / place["shape"]["ranks"]
            return [
                f"the global batch is now {times:.3g} times as large unless the script makes up "
                f"for that, since {why}",
                *self._pace.check_schedules(),
            ]

    def _keep_global_batch(self, place: State, resized: bool) -> list[str]:
        """Raises NoDeckError if it cannot."""
        dispatched = self._dispatch_layout()
        now = dispatched or self._deck().layout()
        then = place.get("layout") if dispatched else _resize.saved_layout(place, self._deck())
        evened_to = self._deck().evens_to(then) if then and not dispatched else 1
        rule = self._pace.rule(then, now, evened_to, resized=resized)
        if dispatched:
            return self._pace.come_near(rule, now) + self._pace.hold_schedules()
        self._deal(rule)
        return self._pace.hold_schedules()

    def _find_place(self, place: State, ours: State) -> str:
        """Rank 0 reads a dispatched loader for all, in one order on any number of ranks."""
        then, now = place.get("layout") or {}, self._layout() or {}
        if not (place["data"] and "workers" in now and then.get("workers") == now["workers"]):
            return super()._find_place(place, ours)
        done = max(0, place["batch"] - place["open"]) * then["turn"]
        ours.update(data={**place["data"], "stream": None}, began_warm=place["began_warm"])
        ours["batch"], repeated = divmod(done, now["turn"])
        if ours["batch"]:
            ours["epoch_start"] = place["epoch_start"]
        again = f", and repeats {repeated} of them" if repeated else ""
        unit = "samples" if now["size"] else "batches"
        return f"epoch {self.epoch} goes on after {done} of its {unit}{again}"

    def _parameters(self) -> Iterator[Any]:
        return (one for model in self._accelerator._models for one in model.parameters())

    def _all_optimizers(self) -> Iterator[Any]:
        return iter(self._accelerator._optimizers)

    def _all_objects(self) -> Iterator[Any]:
        accelerator = self._accelerator
        yield from (*accelerator._models, *accelerator._optimizers, *accelerator._custom_objects)
        yield from (getattr(one, "scheduler", one) for one in accelerator._schedulers)

    def _save_objects(self, folder: Path) -> None:
        accelerator = self._accelerator
        with _in_our_folder(accelerator.project_configuration), _one_writer(accelerator):
            accelerator.save_state(str(folder))

    def _load_objects(self, folder: Path, ranks: int) -> None:
        with self._loading_others(folder):
            self._accelerator.load_state(str(folder), load_kwargs={"weights_only": False})
        if self._own_feed:
            self._own_feed.forget_state()
        ours = self._feed.loader if self._feed else None
        for one in self._accelerator._dataloaders:
            if getattr(one, "use_stateful_dataloader", False) and one.base_dataloader is not ours:
                _settle(one)

    @contextmanager
    def _loading_others(self, folder: Path) -> Iterator[None]:
        """Accelerate would give each registered object its tensors on the CPU."""

        def loader(index: int, one: Any) -> Any:
            def load(_: Any) -> None:
                path = folder / f"custom_checkpoint_{index}.pkl"
                one.load_state_dict(read(path, to_our_devices(self._parameters())))

            moves_them = isinstance(one, (Module, Optimizer))
            return one if moves_them else SimpleNamespace(load_state_dict=load)

        registered = self._accelerator._custom_objects
        self._accelerator._custom_objects = [loader(*pair) for pair in enumerate(registered)]
        try:
            yield
        finally:
            self._accelerator._custom_objects = registered


def _settle(prepared: Any) -> None:
    """A loader that stood between two passes would draw one more random number at its next."""
    loader = prepared.base_dataloader
    if state := loader.next_iter_state:
        prepared.dl_state_dict = state  # what the next save writes, if no pass comes first
        snapshot = state.get("_snapshot")
        taken = snapshot["_snapshot_step"] if snapshot else state["_num_yielded"]
        if state["_iterator_finished"] or not taken:
            loader.state_dict()  # applies it, before the generators are put back


@contextmanager
def _in_our_folder(project: Any) -> Iterator[None]:
    """With automatic naming, save_state would ignore the folder and prune the user's own saves."""
    before = project.automatic_checkpoint_naming, project.iteration
    project.automatic_checkpoint_naming = False
    try:
        yield
    finally:
        project.automatic_checkpoint_naming, project.iteration = before


@contextmanager
def _one_writer(accelerator: Accelerator) -> Iterator[None]:
    """Every rank would write a stateful loader's state to the same file, and could garble it."""
    loaders = [] if accelerator.is_main_process else accelerator._dataloaders
    muted = [one for one in loaders if getattr(one, "use_stateful_dataloader", False)]
    for loader in muted:
        loader.use_stateful_dataloader = False
    try:
        yield
    finally:
        for loader in muted:
            loader.use_stateful_dataloader = True
