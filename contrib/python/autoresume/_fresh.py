"""Looks past the caches of a network file system, at what another node has done."""

from __future__ import annotations

import os
from pathlib import Path

from ._native import refresh


def fresh(path: str | os.PathLike[str]) -> Path:
    """Has the server asked whether it is there, and for its attributes or a folder's names."""
    refresh(os.fsencode(path))
    return Path(path)


def fresh_glob(folder: str | os.PathLike[str], pattern: str) -> list[Path]:
    """Path.glob() would trust the cache for each part that has no wildcard."""
    found = [fresh(folder)]
    for part in pattern.split("/"):
        found = [fresh(one) for above in found for one in above.glob(part)]
    return found
