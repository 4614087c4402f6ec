"""Resumes an Accelerate loop: what `save_state` covers, and the place in the data."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from ._extras import needs

with needs("accelerate", "accelerate", "torch"):
    from accelerate import Accelerator  # type: ignore[import-untyped]
    from torch.nn import Module
    from torch.optim import Optimizer

    from ._devices import to_our_devices
    from ._loop import BaseLoop, read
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

    def _all_optimizers(self) -> Iterator[Any]:
        return iter(self._accelerator._optimizers)

    def _save_objects(self, folder: Path) -> None:
        accelerator = self._accelerator
        with _in_our_folder(accelerator.project_configuration), _one_writer(accelerator):
            accelerator.save_state(str(folder))

    def _load_objects(self, folder: Path, rank: int) -> None:
        with self._loading_others(folder):
            self._accelerator.load_state(str(folder), load_kwargs={"weights_only": False})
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
