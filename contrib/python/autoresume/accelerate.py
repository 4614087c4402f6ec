"""Resumes an Accelerate loop: what `save_state` covers, and the place in the data."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ._extras import needs

with needs("accelerate", "accelerate", "torch"):
    from accelerate import Accelerator  # type: ignore[import-untyped]
    from torch.optim import Optimizer

    from ._loop import BaseLoop
    from ._prepared import PreparedFeed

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
    """

    _KIND = "autoresume.accelerate.Loop"

    def __init__(self, accelerator: Accelerator, loader: Any = None) -> None:
        if not isinstance(accelerator, Accelerator):
            raise TypeError(f"give the Accelerator first, not a {type(accelerator).__name__}")
        self._accelerator = accelerator
        super().__init__(None if loader is None else PreparedFeed(loader, accelerator))

    def step_done(self) -> None:
        """Counts an update, unless `accumulate` is still gathering gradients."""
        if self._accelerator.sync_gradients:
            super().step_done()
        else:
            self._accumulating = True

    def _parameters(self) -> Iterator[Any]:
        return (one for model in self._accelerator._models for one in model.parameters())

    def _optimizers(self) -> Iterator[Optimizer]:
        inner = (getattr(one, "optimizer", one) for one in self._accelerator._optimizers)
        return (one for one in inner if isinstance(one, Optimizer))  # DeepSpeed has its own kinds

    def _save_objects(self, folder: Path) -> None:
        accelerator = self._accelerator
        with _in_our_folder(accelerator.project_configuration), _one_writer(accelerator):
            accelerator.save_state(str(folder))

    def _load_objects(self, folder: Path, rank: int) -> None:
        self._accelerator.load_state(str(folder), load_kwargs={"weights_only": False})
        ours = self._feed.loader if self._feed else None
        for one in self._accelerator._dataloaders:
            if getattr(one, "use_stateful_dataloader", False) and one.base_dataloader is not ours:
                _settle(one)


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
