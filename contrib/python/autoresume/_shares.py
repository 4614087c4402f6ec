"""Cuts an epoch's batches into each rank's share. Arithmetic only."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain, cycle, islice
from typing import Any, NamedTuple

Batches = list[Sequence[Any]]


class Turn(NamedTuple):
    """One rank's part in one forward and backward pass of all."""

    indices: Sequence[Any]
    is_filler: bool = False
    ends_update: bool = False


def ceil_div(number: int, by: int) -> int:
    return -(-number // by)


def flat(batches: Batches) -> list[Any]:
    return list(chain.from_iterable(batches))


def chunks(items: Sequence[Any], size: int, drop_last: bool = False) -> Batches:
    end = len(items) - len(items) % size if drop_last else len(items)
    return [items[first : first + size] for first in range(0, end, size)]


def evened(samples: list[Any], unit: int, drop_last: bool) -> list[Any]:
    """A multiple of `unit`: without its tail, or with its head again, as samplers do it."""
    if drop_last:
        return samples[: len(samples) - len(samples) % unit]
    return samples + list(islice(cycle(samples), -len(samples) % unit))


def after(batches: Batches, start: int, size: int | None) -> Batches:
    """Without the first `start` samples, or as many batches if they have no one size."""
    if size and start % size:
        return chunks(flat(batches)[start:], size)
    return batches[start // (size or 1) :]


def in_updates(batches: Batches, each: int, way: int, ways: int) -> list[Turn]:
    """Every update gets `each` batches, whatever the number of ways in which they are shared.

    All ranks must make the same passes. One for which no batch is left gets a filler.
    """
    turns = []
    for update in chunks(batches, each):
        for first in range(0, len(update), ways):
            is_filler = first + way >= len(update)
            indices = update[first if is_filler else first + way]
            turns.append(Turn(indices, is_filler, first + ways >= len(update)))
    return turns
