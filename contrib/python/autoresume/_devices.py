"""Says where a saved tensor goes when it is loaded."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import torch


def to_our_devices(parameters: Iterable[torch.Tensor]) -> Callable[[Any, str], Any]:
    """Modules and optimizers move what they load. Another object, such as a moving average of the
    weights, may keep the very tensors, so those go back to a GPU if they came from one."""
    ours = list(dict.fromkeys(str(one.device) for one in parameters))
    if torch.cuda.is_initialized():  # type: ignore[no-untyped-call, unused-ignore]
        ours.append(f"cuda:{torch.cuda.current_device()}")
    restore: Any = torch.serialization.default_restore_location
    return lambda storage, saved: restore(storage, _nearest(saved, ours))


def _nearest(saved: str, ours: list[str]) -> str:
    """This attempt may give the rank a device with another number, or none."""
    alike = [one for one in ours if one.split(":")[0] == saved.split(":", maxsplit=1)[0]]
    return saved if saved in alike else next(iter(alike), "cpu")
