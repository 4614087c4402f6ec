"""What is cheap and sure to see of a call's training data. Nothing here reads an item of it."""

from __future__ import annotations

import sys
from contextlib import suppress
from typing import Any

from .traits import SIZE


def describe(*sources: Any) -> dict[str, Any]:
    """Each source is an array, a dataset or a loader."""
    found: dict[str, Any] = {}
    with suppress(Exception):  # it need not have a length
        found[SIZE] = [len(_dataset(one)) for one in sources] or None
    return found


def is_torch(one: Any, kind: str) -> bool:
    data = sys.modules.get("torch.utils.data")
    return bool(data) and isinstance(one, getattr(data, kind))


def _dataset(source: Any) -> Any:
    return source.dataset if is_torch(source, "DataLoader") else source
