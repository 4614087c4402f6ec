"""What makes an update under Lightning or the Trainer, and the nearest on other ranks.

Their loaders are their own, so there are no fillers, and the ranks must divide the global batch.
"""

from __future__ import annotations

import json
import math
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path

_FILE = "batching.json"


@dataclass(frozen=True)
class Batching:
    ranks: int
    turn: int  # samples in one batch of all ranks
    given: int  # the script's accumulation
    accumulation: int  # this attempt's
    wanted: int  # the global batch that the run began with

    @property
    def global_batch(self) -> int:
        return self.turn * self.accumulation

    @staticmethod
    def as_given(ranks: int, turn: int, accumulation: int) -> Batching:
        return Batching(ranks, turn, accumulation, accumulation, turn * accumulation)

    def following(self, saved: Batching, *, at_least: bool = False) -> Batching:
        """With as many ranks, another batch size or accumulation is the user's choice."""
        if self.ranks == saved.ranks:
            return saved if (self.turn, self.given) == (saved.turn, saved.given) else self
        exact = saved.wanted / self.turn
        accumulation = math.ceil(exact) if at_least else max(1, math.floor(exact + 0.5))
        return replace(self, accumulation=accumulation, wanted=saved.wanted)

    def describe(self, setting: str, fixed: str | None) -> str:
        """`fixed` says why the accumulation could not be changed."""
        if self.global_batch == self.wanted:
            return f"each update has {self.wanted} samples, with {setting}={self.accumulation}"
        why = fixed or f"that is no multiple of the {self.turn} in one batch of all ranks"
        return (
            f"each update has {self.global_batch} samples, with {setting}={self.accumulation}, "
            f"and not {self.wanted}, since {why}"
        )

    def write(self, folder: Path, **more: object) -> None:
        (folder / _FILE).write_text(json.dumps({**asdict(self), **more}))


def read(folder: Path) -> tuple[Batching | None, dict[str, float]]:
    """And what was written beside it. Releases up to 0.3 wrote none."""
    if not (folder / _FILE).is_file():
        return None, {}
    noted = json.loads((folder / _FILE).read_text())
    return Batching(*(noted.pop(one.name) for one in fields(Batching))), noted


def headline(then: int, now: int, step: int) -> str:
    return f"the number of ranks changed from {then} to {now} at step {step}"
