"""The global random generators of Python, NumPy and PyTorch, as one rank has them."""

from __future__ import annotations

import random
import sys
from typing import Any

import torch


def _devices() -> dict[str, Any]:
    return {name: getattr(torch, name) for name in ("cuda", "xpu") if hasattr(torch, name)}


def capture() -> dict[str, Any]:
    """Plain values and tensors only, so that `torch.load(weights_only=True)` reads it back."""
    state: dict[str, Any] = {"python": random.getstate(), "torch": torch.get_rng_state()}
    if numpy := sys.modules.get("numpy"):
        state["numpy"] = _without_arrays(numpy.random.get_state(legacy=False))
    for name, module in _devices().items():
        if module.is_initialized():  # asking would start the driver in a program that uses no GPU
            # One process may drive several devices. These states live on the host.
            state[name] = {"current": module.current_device(), "all": module.get_rng_state_all()}
    return state


def restore(state: dict[str, Any]) -> None:
    random.setstate(state["python"])
    torch.set_rng_state(state["torch"].cpu())
    if "numpy" in state and (numpy := sys.modules.get("numpy")):
        numpy.random.set_state(state["numpy"])
    for name, module in _devices().items():
        if name in state and module.is_available():
            # The program may not have used its GPU yet, and PyTorch would then apply its seed last.
            module.init()
            saved = state[name]["all"]
            wanted = dict(enumerate(saved[: module.device_count()]))
            # The next attempt may give this rank a device with another number.
            wanted[module.current_device()] = saved[state[name]["current"]]
            for index, one in wanted.items():
                # Setting even the same state has cuDNN seed the dropout of its RNNs anew.
                if not torch.equal(one.cpu(), module.get_rng_state(index)):
                    module.set_rng_state(one.cpu(), index)


def branch(step: int) -> None:
    """Seeds each generator from its state and `step`, for ranks that have no saved ones.

    Ranks that the script seeds alike stay alike, others stay apart, and none replays its start.
    """

    def mixed(number: int) -> int:
        return random.Random(f"{number} {step}").getrandbits(32)

    random.seed(mixed(random.getrandbits(64)))
    torch.default_generator.manual_seed(mixed(int(torch.randint(2**62, (), device="cpu"))))
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(mixed(numpy.random.randint(2**31)))
    for module in _devices().values():
        if module.is_initialized():
            module.manual_seed(mixed(module.initial_seed()))


def has_drawn_since(state: dict[str, Any]) -> bool:
    """On the host."""
    now = capture()
    return not torch.equal(now["torch"], state["torch"].cpu()) or any(
        now[name] != state[name] for name in ("python", "numpy") if name in now and name in state
    )


def _without_arrays(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_arrays(item) for key, item in value.items()}
    return value.tolist() if hasattr(value, "tolist") else value
