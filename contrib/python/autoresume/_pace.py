"""Has an Accelerator make the same updates on another number of ranks.

That takes its accumulation, the weight of each loss, and its schedulers, which it steps once for
every rank.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from accelerate import Accelerator  # type: ignore[import-untyped]

from . import _schedules
from ._dealt import Rule
from ._decks import NoDeckError
from ._feed import State
from ._keeping import keeping

_BY_HAND = (
    "the script does not train each batch inside accelerator.accumulate() with "
    "accelerator.backward(), and end each update with step_done()"
)


@contextmanager
def _wrapped(owner: Any, name: str, wrapper: Callable[..., Any]) -> Iterator[None]:
    """Only for the block, so that the owner can still be pickled for a worker."""
    with keeping(owner, name):
        vars(owner)[name] = partial(wrapper, getattr(owner, name))
        yield


class Pace:
    def __init__(self, accelerator: Accelerator) -> None:
        self._accelerator = accelerator
        self._given: int = accelerator.gradient_accumulation_steps
        self._ticks: int = accelerator.num_processes  # a scheduler's steps for each update
        self._rule: Rule | None = None
        self._saved: State = {}
        self._by_hand = False
        self._calls: Counter[str] = Counter()  # since the last update

    @property
    def saved_rule(self) -> Rule | None:
        return Rule(*self._saved["rule"]) if self._saved.get("rule") else None

    def notes(self) -> State:
        return {
            "given": self._given,
            "rule": self._rule and tuple(self._rule),
            "by_hand": self._by_hand,
            "ticks": self._ticks,
            "curve": self._curve(self._ticks),
        }

    def load(self, notes: State | None, *, resized: bool) -> None:
        self._saved = notes or {}
        self._by_hand = self._saved.get("by_hand", False)
        if resized:  # a new rank has no file to load it from
            self._accelerator.step = 0

    def refusal(self) -> str | None:
        accelerator = self._accelerator
        if accelerator.distributed_type.value in ("DEEPSPEED", "MEGATRON_LM"):
            return f"{accelerator.distributed_type.value} does the accumulation"
        if not accelerator.gradient_state.sync_with_dataloader:
            return "sync_with_dataloader is off"
        return "split_batches is on" if accelerator.split_batches else None

    def rule(self, then: State | None, now: State, evened_to: int, *, resized: bool) -> Rule:
        """What has made an update so far, given the layouts. Raises NoDeckError if none can."""
        if not (self._saved and then):
            raise NoDeckError("an earlier release saved the checkpoint without its accumulation")
        if why := self.refusal() or (self._by_hand and _BY_HAND):
            raise NoDeckError(why)
        rule = self.saved_rule or Rule(then["turn"] * self._saved["given"], evened_to)
        if not resized and (self._given, now["size"]) != (self._saved["given"], then["size"]):
            return Rule(now["turn"] * self._given, rule.evened_to)  # the user wants another
        if rule.global_batch % (now["size"] or 1):
            raise NoDeckError(f"batch_size={now['size']} does not divide {rule.global_batch}")
        return rule

    def keep(self, rule: Rule, accumulation: int) -> None:
        self._rule = rule
        self._accelerator.gradient_accumulation_steps = accumulation

    def accumulates_more(self) -> bool:
        """Than the script has asked for."""
        return bool(self._accelerator.gradient_accumulation_steps > self._given)

    def come_near(self, rule: Rule, layout: State) -> list[str]:
        """For a loader whose batches we do not choose, and which so has no fillers."""
        accumulation = max(1, round(rule.global_batch / layout["turn"]))
        self.keep(rule, accumulation)
        reached, unit = accumulation * layout["turn"], "samples" if layout["size"] else "batches"
        text = f"each update has {reached} {unit}, with an accumulation of {accumulation}"
        if reached != rule.global_batch:
            text += (
                f", and not {rule.global_batch}, since rank 0 dispatches the batches and "
                f"{layout['ways']} ranks do not divide {rule.global_batch // (layout['size'] or 1)}"
            )
        return [text]

    def count_update(self, batches: int) -> None:
        """Only a script that leaves the accumulation to Accelerate can be given another."""
        calls, self._calls = self._calls, Counter()
        seen = calls["batch"]
        if seen and seen == batches:
            most = self._accelerator.gradient_accumulation_steps
            self._by_hand = calls["sync"] != seen or calls["backward"] < seen or seen > most
        elif not batches:  # a second update for one batch
            self._by_hand = True

    @contextmanager
    def watching(self) -> Iterator[None]:
        def counted(name: str, call: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
            self._calls[name] += 1
            return call(*args, **kwargs)

        self._calls["batch"] += 1
        with (
            _wrapped(self._accelerator, "_do_sync", partial(counted, "sync")),
            _wrapped(self._accelerator, "backward", partial(counted, "backward")),
        ):
            yield

    @contextmanager
    def steering(self, weight: float, *, first: bool, last: bool) -> Iterator[None]:
        """Around a batch that is the `first` or the `last` of its update, or neither."""
        accelerator, has_gradients = self._accelerator, False

        def backward(call: Callable[..., Any], loss: Any, **kwargs: Any) -> Any:
            nonlocal has_gradients
            has_gradients = True
            return call(loss * (weight * accelerator.gradient_accumulation_steps), **kwargs)

        def zero_grad(call: Callable[..., None], *args: Any, **kwargs: Any) -> None:
            """A script that has never accumulated may clear before its backward pass."""
            accelerator.sync_gradients = last if has_gradients else first
            try:
                call(*args, **kwargs)
            finally:
                accelerator.sync_gradients = last

        accelerator.sync_gradients = last
        with ExitStack() as stack:
            stack.enter_context(_wrapped(accelerator, "_do_sync", lambda _: None))
            stack.enter_context(_wrapped(accelerator, "backward", backward))
            for optimizer in accelerator._optimizers:
                stack.enter_context(_wrapped(optimizer, "zero_grad", zero_grad))
            yield

    def _tied(self) -> list[Any]:
        """The schedulers that Accelerate steps once for every rank."""
        prepared = self._accelerator._schedulers
        return [
            one
            for one in prepared
            if getattr(one, "step_with_optimizer", False) and not one.split_batches
        ]

    def _curve(self, ticks: int) -> _schedules.Curve:
        accelerator, tied = self._accelerator, self._tied()
        free = [
            getattr(one, "scheduler", one) for one in accelerator._schedulers if one not in tied
        ]
        tied_curve = _schedules.curve([one.scheduler for one in tied], ticks)
        return tied_curve + _schedules.curve([*free, *accelerator._custom_objects])

    def _is_as_saved(self, ticks: int) -> bool:
        return _schedules.are_alike(self._curve(ticks), self._saved["curve"])

    def check_schedules(self) -> list[str]:
        """Where the global batch follows the ranks, Accelerate's schedulers follow the samples."""
        return (
            []
            if not self._saved or self._is_as_saved(self._saved["ticks"])
            else [_schedules.DIFFERS]
        )

    def hold_schedules(self) -> list[str]:
        """Steps them as often as before, unless the script has stretched them by its ranks."""
        if not self._saved:
            return []
        then, now = self._saved["ticks"], self._accelerator.num_processes
        schedulers = [one.scheduler for one in self._tied()]
        stretched = not self._is_as_saved(then) and self._is_as_saved(now)
        if stretched and all(hasattr(one, "lr_lambdas") for one in schedulers):
            for one in schedulers:
                one.last_epoch = one.last_epoch * now // then
            return []
        self._ticks = then
        for one in self._tied():
            one.step = partial(self._step, one)
        return self.check_schedules()

    def _step(self, prepared: Any, *args: Any, **kwargs: Any) -> None:
        skipped = any(one.step_was_skipped for one in prepared.optimizers)
        scheduler = prepared.scheduler
        for _ in range(self._ticks if self._accelerator.sync_gradients and not skipped else 0):
            if getattr(scheduler, "_step_count", 0) <= getattr(scheduler, "total_steps", math.inf):
                scheduler.step(*args, **kwargs)
