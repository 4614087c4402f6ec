"""Notices a loop's body whose updates would depend on the number of ranks.

Such a body goes wrong in every update, or in an epoch's shorter last one. So only an attempt's
first few are watched, and the last batch of each epoch.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any
from unittest.mock import patch

import torch
from torch.nn import Module
from torch.nn.parallel import DistributedDataParallel
from torch.nn.utils import clip_grad
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from ._keeping import keeping

UPDATES = 4
_CLIP = "_clip_grads_with_norm_"  # clip_grad_norm_ calls it, however that was imported


class _Spy:
    """Stands in for an object's method. A copy or a pickle of the object gets the plain one."""

    def __init__(self, owner: Any, name: str, around: Callable[..., Any]) -> None:
        self._call, self._around = getattr(owner, name), around
        own = vars(owner).get(name)
        self._plain = (own,) if own else (getattr(type(owner), name), owner)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._around(partial(self._call, *args, **kwargs))

    def __reduce__(self) -> tuple[Any, ...]:
        return partial, self._plain


@contextmanager
def _spying(owner: Any, name: str, around: Callable[..., Any]) -> Iterator[None]:
    with keeping(owner, name):
        vars(owner)[name] = _Spy(owner, name, around)
        yield


def _weights(owner: Module | Optimizer) -> list[Any]:
    if isinstance(owner, Module):
        return list(owner.parameters())
    return [one for group in owner.param_groups for one in group["params"]]


class Watch:
    """`due` is how a script asks whether a batch ends its update."""

    def __init__(self, objects: Iterable[Any], due: str) -> None:
        objects = list(objects)
        # Accelerate's wrappers pass on only the calls that are due.
        self._prepared = [one for one in objects if hasattr(one, "step_was_skipped")]
        inner = [one.optimizer if one in self._prepared else one for one in objects]
        self._owners = [one for one in inner if isinstance(one, (Module, Optimizer))]
        self._optimizers = [one for one in inner if hasattr(one, "_optimizer_step_pre_hooks")]
        self._schedulers = [one for one in inner if isinstance(one, LRScheduler)]
        self._due = due
        self._held: set[int] = set()  # the weights that this update's earlier batches have reached
        self._reached: set[int] = set()  # and this batch, since they were last cleared
        self._cleared: set[int] = set()  # in this batch, of those that were held
        self._moved: set[int] = set()  # the schedulers that have stepped in this update
        self._marks: dict[int, tuple[int, int]] = {}
        self.updates = 0
        self.slip: str | None = None

    @contextmanager
    def batch(self, *, last: bool, counted: Callable[[], bool]) -> Iterator[None]:
        """Leaves in `slip` what the block did wrong, and the fix."""
        self._reached, self._cleared, self._marks = set(), set(), self._gradients()
        plain, steps = Module.zero_grad, [one.last_epoch for one in self._schedulers]

        def zero_grad(module: Module, *args: Any, **kwargs: Any) -> None:
            self._clear(module, last, partial(plain, module, *args, **kwargs))

        with ExitStack() as stack:
            # Of all modules, since the script may hold a wrapper that we have not been given.
            stack.enter_context(patch.object(Module, "zero_grad", zero_grad))
            for one in self._optimizers:
                stack.enter_context(_spying(one, "zero_grad", partial(self._clear, one, last)))
            stack.enter_context(self._ending(counted) if last else self._gathering())
            yield
        self._note_gradients()
        self._held = set() if last else self._held | self._reached
        moved = {id(one) for one, step in zip(self._schedulers, steps) if one.last_epoch != step}
        if moved & self._moved:
            self._found(f"a scheduler steps twice in one update; step it only if {self._due}")
        self._moved = set() if last else self._moved | moved
        self.updates += last

    def _found(self, slip: str) -> None:
        self.slip = self.slip or slip

    def _gradients(self) -> dict[int, tuple[int, int]]:
        weights = (one for owner in self._owners for one in _weights(owner))
        reached = (one for one in weights if one.grad is not None)
        return {id(one): (id(one.grad), one.grad._version) for one in reached}

    def _note_gradients(self) -> None:
        """Misses what is added to a DTensor, and a gradient that a wrapper has replaced."""
        for key, (tensor, version) in self._gradients().items():
            mark = self._marks.get(key)
            if mark is None or (mark[0] == tensor and mark[1] != version):
                self._reached.add(key)
        if self._reached & self._cleared:
            self._found_clearing()

    def _found_clearing(self) -> None:
        self._found(
            "zero_grad() drops gradients that the update has gathered; call it after "
            f"optimizer.step(), and only if {self._due}"
        )

    def _clear(self, owner: Any, last: bool, call: Callable[[], None]) -> None:
        """In the last batch, that is wrong only if a backward pass follows."""
        self._note_gradients()
        weights = set(map(id, _weights(owner)))
        if not last and weights & (self._held | self._reached):
            self._found_clearing()
        self._cleared |= weights & self._held
        self._reached -= weights
        call()
        self._marks = self._gradients()

    @contextmanager
    def _gathering(self) -> Iterator[None]:
        early = f"the optimizer steps before the update's last batch; step it only if {self._due}"
        plain = getattr(clip_grad, _CLIP, None)

        def clip(weights: Any, max_norm: float, *args: Any, **kwargs: Any) -> Any:
            if max_norm != math.inf:  # which only measures
                self._found(f"a part of the update's gradient is clipped; clip only if {self._due}")
            return plain and plain(weights, max_norm, *args, **kwargs)

        with ExitStack() as stack:
            stack.enter_context(patch.object(clip_grad, _CLIP, clip, create=True))
            for one in self._optimizers:
                hook = one.register_step_pre_hook(lambda *_: self._found(early))
                stack.enter_context(hook)
            yield

    @contextmanager
    def _ending(self, counted: Callable[[], bool]) -> Iterator[None]:
        syncs: list[bool] = []
        steps: list[bool] = []

        def forward(model: Any, call: Callable[[], Any]) -> Any:
            if torch.is_grad_enabled():
                syncs.append(model.require_backward_grad_sync)
            return call()

        def step(call: Callable[[], Any]) -> Any:
            steps.append(True)
            return call()

        with ExitStack() as stack:
            for one in self._owners:
                if isinstance(one, DistributedDataParallel):
                    stack.enter_context(_spying(one, "forward", partial(forward, one)))
            for one in self._prepared:
                stack.enter_context(_spying(one, "step", step))
            yield
        if (self._optimizers and not counted()) or (self._prepared and not steps):
            self._found(
                "the update's last batch ends without a step; step the optimizer and call "
                f"step_done() whenever {self._due}, and do not count batches yourself"
            )
        if syncs and not any(syncs):
            self._found(
                "the update's last batch runs under no_sync(), so the ranks drift apart; use that "
                f"only if not {self._due}"
            )
