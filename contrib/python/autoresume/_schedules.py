"""Notices a learning-rate schedule that the script has built anew for another number of ranks.

A LambdaLR saves its step and not its functions, which often hold len(loader) or the ranks.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Iterable, Iterator
from typing import Any, Optional

from torch.optim.lr_scheduler import LambdaLR

Curve = list[Optional[float]]

_UPDATES = sorted({int(1.5**power) for power in range(31)})
DIFFERS = (
    "the script has built another learning-rate schedule than the one that was saved; "
    "compute its length from the data set and the global batch, not from len(loader) or the ranks"
)


def _functions(schedulers: Iterable[Any]) -> Iterator[Any]:
    for one in schedulers:
        if isinstance(one, LambdaLR):
            yield from one.lr_lambdas
        yield from _functions(getattr(one, "_schedulers", ()))  # of a SequentialLR


def _value(function: Any, step: int) -> float | None:
    try:
        return float(copy.copy(function)(step))  # a callable object may count its calls
    except Exception:  # it need not be defined beyond the training's end
        return None


def curve(schedulers: Iterable[Any], ticks: int = 1) -> Curve:
    """Their factors at some updates, if each update steps them `ticks` times."""
    return [_value(one, update * ticks) for one in _functions(schedulers) for update in _UPDATES]


def are_alike(ours: Curve, theirs: Curve) -> bool:
    return len(ours) == len(theirs) and all(
        one == other if one is None or other is None else math.isclose(one, other, abs_tol=1e-12)
        for one, other in zip(ours, theirs)
    )
