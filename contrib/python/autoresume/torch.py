"""Resumes a plain PyTorch loop: its objects, its random generators and its place in the epoch."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ._extras import needs

with needs("torch", "torch"):
    from torch import Tensor

    from ._loop import BaseLoop
    from ._objects import Objects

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
    """

    _KIND = "autoresume.torch.Loop"

    def __init__(self, *, loader: Any = None, **objects: Any) -> None:
        self._objects = Objects({name: one for name, one in objects.items() if one is not None})
        if loader is None:
            super().__init__(None)
        else:
            from ._torchdata import StatefulFeed  # a loop without a loader needs no torchdata

            super().__init__(StatefulFeed(loader))

    def _parameters(self) -> Iterator[Tensor]:
        return self._objects.parameters()

    def _all_optimizers(self) -> Iterator[Any]:
        return self._objects.optimizers()

    def _save_objects(self, folder: Path) -> None:
        self._objects.save(folder, self.run.rank)

    def _load_objects(self, folder: Path, rank: int) -> None:
        self._objects.load(folder, rank, speak=self.run.rank == 0)
