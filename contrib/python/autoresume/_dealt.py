"""A feed that shares an epoch's batches out itself, so that its place fits any number of ranks."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch

from . import _shares
from ._decks import Deck
from ._feed import Feed, State
from ._shares import Batches, Turn


class Rule(NamedTuple):
    """What makes an update, on any number of ranks."""

    global_batch: int
    evened_to: int = 1  # the run's first ranks padded or cut each epoch to a multiple of this


class DealtFeed(Feed):
    """Without a rule, each rank gets what the loader would give it, and the script accumulates.

    An epoch's turns begin after the samples that other ranks have trained on, at `_start`. They
    are numbered so that the last has the number that it would have in a whole epoch.
    """

    def __init__(self, deck: Deck, rule: Rule | None) -> None:
        super().__init__(deck.loader)
        self.deck, self.rule = deck, rule
        self.each = rule.global_batch // (deck.size or 1) if rule else 0  # batches in an update
        self.accumulation = _shares.ceil_div(self.each, deck.ways)
        self._length = len(self._plan(deck.blank(), 0))
        self._start = self._first = 0
        self._begun = False
        self._turns: list[Turn] = []
        self._order: Batches = []
        # The user's loader stays as it is, for whatever else they do with it.
        self._ours = copy.copy(self.loader)
        vars(self._ours).update(batch_sampler=self._order, generator=torch.Generator())
        vars(self._ours).update(_iterator=None, next_iter_state=None)
        vars(self._ours).update(_initial_iter_for_state_dict=False)

    def length(self) -> int:
        return self._length

    def turn(self, number: int) -> Turn:
        """Of the batch with that number in this epoch, from 1."""
        return self._turns[number - 1 - self._first]

    def start(self) -> Iterator[Any]:
        if self._begun:
            self._start = self._first = 0
        return self._deal(self._first)

    def resume(self, state: State, done: int) -> Iterator[Any]:
        return self._deal(done)

    def skip_to(self, epoch: int) -> None:
        self.deck.skip_to(epoch)

    def is_last(self, done: int) -> bool:
        return done == self._first + len(self._turns)

    def keeps_draws(self, *, mid_epoch: bool) -> bool:
        ahead = mid_epoch and self.deck.reads_ahead
        return not ahead and super().keeps_draws(mid_epoch=mid_epoch)

    def shape(self) -> State:
        return {
            "batches in an epoch": self._length,
            "samples": self.deck.samples,
            "samples in a batch": self.deck.size,
            "samples in an update": self.rule and self.rule.global_batch,
        }

    def state(self) -> State:
        stride = (1, self.deck.layout()["turn"])
        if self.rule:
            stride = (self.accumulation, self.rule.global_batch)
        place = {"start": self._start, "first": self._first, "stride": stride}
        return {**place, "begun": self._begun, "deck": self.deck.state()}

    def state_at(self, start: int, deck: State) -> State:
        """The state of an epoch that is to go on after so many samples."""
        first = self._length - len(self._plan(self.deck.blank(), start))
        return {**self.state(), "start": start, "first": first, "begun": False, "deck": deck}

    def prepare(self, state: State, *, mid_epoch: bool) -> None:
        ended = state["begun"] and not mid_epoch
        self._start, self._first = (0, 0) if ended else (state["start"], state["first"])
        self.deck.load(state["deck"], epoch_ended=ended)

    def _plan(self, whole: Batches, start: int) -> list[Turn]:
        deck, rule = self.deck, self.rule
        if rule is None:
            rest = _shares.after(whole, start, deck.size)
            return [Turn(one) for one in deck.share(rest, deck.way, deck.ways)]
        if rule.evened_to > 1 and deck.size:
            samples = _shares.evened(_shares.flat(whole), rule.evened_to, deck.drop_last)
            whole = _shares.chunks(samples, deck.size)
        elif rule.evened_to > 1:
            whole = _shares.evened(whole, rule.evened_to, deck.drop_last)
        rest = _shares.after(whole, start, deck.size)
        if deck.drop_last and deck.size:
            rest = [one for one in rest if len(one) == deck.size]
        return _shares.in_updates(rest, self.each, deck.way, deck.ways)

    def _deal(self, done: int) -> Iterator[Any]:
        self._turns, self._begun = self._plan(self.deck.draw(), self._start), True
        self._order[:] = [one.indices for one in self._turns[done - self._first :]]
        # One draw for each epoch, whether or not workers start.
        seed = torch.empty((), dtype=torch.int64).random_(generator=self.loader.generator)
        self._ours.generator.manual_seed(int(seed))
        return self.deck.deliver(self._ours)


def is_dealt(place: State) -> bool:
    return "samples in an update" in place["shape"]


def trained_samples(place: State, layout: State) -> int:
    """How many of its epoch's samples a saved place has in finished updates."""
    as_loader = {"start": 0, "first": 0, "begun": True, "stride": (1, layout["turn"])}
    data: State = place["data"] if is_dealt(place) else as_loader
    if data["begun"] and not place["batch"]:
        return 0
    turns, samples = data["stride"]
    done = max(0, place["batch"] - place["open"] - data["first"])
    ends_epoch = done and data["first"] + done == place["shape"]["batches in an epoch"]
    strides = _shares.ceil_div(done, turns) if ends_epoch else done // turns
    return int(data["start"] + strides * samples)
