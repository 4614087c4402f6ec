"""The global random generators. Under JAX there may be no PyTorch."""

from __future__ import annotations

import importlib
import pickle
import random
import sys
from typing import Any

import numpy


def capture() -> bytes:
    """Those that data draws from. Equal states give equal bytes."""
    torch = sys.modules.get("torch")
    of_torch = torch.get_rng_state().numpy() if torch else None
    return pickle.dumps((random.getstate(), numpy.random.get_state(), of_torch))


def restore(state: bytes) -> None:
    of_python, of_numpy, of_torch = pickle.loads(state)
    random.setstate(of_python)
    numpy.random.set_state(of_numpy)
    if of_torch is not None and (torch := sys.modules.get("torch")):
        torch.set_rng_state(torch.tensor(of_torch, device="cpu"))


def with_torch(name: str) -> Any:
    """One of our modules that import PyTorch, or None in a program that has not."""
    return importlib.import_module(f"autoresume.{name}") if "torch" in sys.modules else None
