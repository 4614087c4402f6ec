"""A one-weight model for the examples that need no PyTorch. torch.load can read its checkpoints."""

import pickle
import time
import zipfile
from pathlib import Path
from typing import Any

State = dict[str, Any]


def load(path: str | Path | None) -> State:
    if not path:
        return {"epoch": 0, "model": {"weight": 0.0}, "optimizer": {"momentum": 0.0}}
    with zipfile.ZipFile(path) as archive:
        state: State = pickle.loads(archive.read("archive/data.pkl"))
    return state


def save(state: State, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("archive/data.pkl", pickle.dumps(state, protocol=2))
        archive.writestr("archive/version", "3\n")


def train_epoch(state: State, seconds: float) -> None:
    time.sleep(seconds)
    model, optimizer = state["model"], state["optimizer"]
    optimizer["momentum"] = 0.9 * optimizer["momentum"] + (model["weight"] - 1)
    model["weight"] -= 0.01 * optimizer["momentum"]
    state["epoch"] += 1
