"""Resumes a plain PyTorch loop: its objects, its random generators and its place in the epoch."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ._extras import needs
from ._native import Error

with needs("torch", "torch"):
    from torch import Tensor

    from . import _schedules
    from ._dealt import DealtFeed, is_dealt
    from ._decks import Deck, DistributedDeck, NoDeckError
    from ._feed import State
    from ._loop import BaseLoop
    from ._objects import Objects
    from ._shares import Turn

__all__ = ["Loop"]


class Loop(BaseLoop):
    """Loads the newest checkpoint into the named objects, and saves them when the job asks.

        loop = Loop(model=model, optimizer=optimizer, loader=loader)
        for epoch in range(loop.epoch, epochs):
            for batch in loop.batches():
                ...
                optimizer.step()
                loop.step_done()

    Each object needs `state_dict` and `load_state_dict`; one that is None is left out. `loader` is
    torchdata's StatefulDataLoader. Make the loop on every rank, after the process group.

    With `global_batch`, every update has the same samples on any number of ranks. Multiply each
    batch's mean loss by `weight`, and step the optimizer if `update_due`.
    """

    _KIND = "autoresume.torch.Loop"
    _DUE = "loop.update_due"

    def __init__(
        self, *, loader: Any = None, global_batch: int | None = None, **objects: Any
    ) -> None:
        self._loader, self._others = loader, list(objects.values())
        self._weighs = False  # the script has asked for a weight
        self._objects = Objects({name: one for name, one in objects.items() if one is not None})
        if loader is None:
            super().__init__(None, global_batch)
        else:
            from ._torchdata import StatefulFeed  # a loop without a loader needs no torchdata

            super().__init__(StatefulFeed(loader), global_batch)

    @property
    def weight(self) -> float:
        """The factor for this batch's mean loss, under `global_batch`. A filler's is 0."""
        feed, turn = self._ruled("weight")
        self._weighs = True
        return 0.0 if turn.is_filler else feed.deck.ways / feed.each

    @property
    def update_due(self) -> bool:
        """Whether this batch is the last of its update, under `global_batch`."""
        return self._ruled("update_due")[1].ends_update

    def step_done(self) -> None:
        """Counts an optimizer update. Without a loader, it also saves if the job asks."""
        turn = self._turn() if self._in_body else None
        if turn and not turn.ends_update:
            raise Error(
                f"batch {self.batch} does not complete global_batch; step the optimizer and call "
                "step_done() only if loop.update_due"
            )
        if turn and not self._weighs:
            raise Error(
                "with global_batch, the gradients would depend on the number of ranks; multiply "
                "each batch's mean loss by loop.weight"
            )
        super().step_done()

    def _ruled(self, name: str) -> tuple[DealtFeed, Turn]:
        turn = self._turn()
        if turn is None or not isinstance(self._feed, DealtFeed):
            raise Error(f"{name} needs Loop(global_batch=SAMPLES), and a batch from batches()")
        return self._feed, turn

    def _deck(self) -> Deck:
        if self._loader is None:
            raise NoDeckError("the loop has no loader")
        return DistributedDeck(self._loader)

    def _notes(self) -> State:
        return {"curve": _schedules.curve(self._others)}

    def _take_up(self, place: State) -> list[str]:
        then, now = place["shape"]["ranks"], self.run.world_size
        differences = []
        if not self._rule and (then != now or is_dealt(place)):
            with suppress(NoDeckError):
                self._deal(None)
        if not self._rule and then != now:
            differences.append(
                f"the global batch is now {now / then:.3g} times as large, unless the script makes "
                "up for that; give the Loop a global_batch to keep it"
            )
        curve = self._notes()["curve"]
        if not _schedules.are_alike(curve, place.get("notes", {}).get("curve", curve)):
            differences.append(_schedules.DIFFERS)
        return differences

    def _parameters(self) -> Iterator[Tensor]:
        return self._objects.parameters()

    def _all_optimizers(self) -> Iterator[Any]:
        return self._objects.optimizers()

    def _all_objects(self) -> Iterator[Any]:
        return iter(self._others)

    def _save_objects(self, folder: Path) -> None:
        self._objects.save(folder, self.run.rank)

    def _load_objects(self, folder: Path, ranks: int) -> None:
        resized = ranks != self.run.world_size
        if resized:
            self._objects.check_copies(folder, ranks, speak=self.run.rank == 0)
        self._objects.load(folder, 0 if resized else self.run.rank, speak=self.run.rank == 0)
