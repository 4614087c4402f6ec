"""What is cheap and sure to see of a call's training data. Nothing here reads an item of it.

A shuffle, an augmentation of the inputs or a scaling must change nothing, so inputs are not seen.
"""

from __future__ import annotations

import sys
from contextlib import suppress
from typing import Any

import numpy

from .traits import ROWS, SIZE

_VALUES_MAX = 2**24


def describe(*sources: Any, targets: Any = None) -> dict[str, Any]:
    """Each source is an array, a dataset or a loader. An array's `targets` come beside it."""
    found: dict[str, Any] = {}
    with suppress(Exception):  # it need not have a length
        found[SIZE] = [len(_dataset(one)) for one in sources] or None
    with suppress(Exception):  # nor be made of numbers
        rows = [_rows(one) for one in sources] if targets is None else [_spread(targets)]
        found[ROWS] = rows if any(one is not None for one in rows) else None
    return found


def is_torch(one: Any, kind: str) -> bool:
    data = sys.modules.get("torch.utils.data")
    return bool(data) and isinstance(one, getattr(data, kind))


def _dataset(source: Any) -> Any:
    return source.dataset if is_torch(source, "DataLoader") else source


def _rows(source: Any) -> Any:
    dataset, rows = _dataset(source), None
    if is_torch(source, "DataLoader") and is_torch(source.sampler, "SubsetRandomSampler"):
        rows = _array(source.sampler.indices)
    while is_torch(dataset, "Subset"):
        indices = _array(dataset.indices)
        dataset, rows = dataset.dataset, indices if rows is None else indices[rows]
    if is_torch(dataset, "TensorDataset") and len(dataset.tensors) > 1:
        # The tensors may have been shuffled, so that other indices are the same rows.
        return _spread(dataset.tensors[-1], rows)
    return None if rows is None else numpy.sort(rows).astype("int64")


def _array(values: Any) -> Any:
    if numpy.prod(getattr(values, "shape", len(values))) > _VALUES_MAX:
        raise ValueError("too large to be cheap")
    return numpy.asarray(values.detach().cpu() if hasattr(values, "detach") else values)


def _spread(targets: Any, rows: Any = None) -> Any:
    """Of one number or class a row. Masks and mixed labels may be augmented."""
    values = _array(targets) if rows is None else _array(targets)[rows]
    if values.shape[1:] not in ((), (1,)):
        if values.shape[2:] or not (
            numpy.isin(values, (0, 1)).all() and (values.sum(1) == 1).all()
        ):
            return None
        values = values.argmax(1)
    values = numpy.sort(values.astype("float64").ravel())
    if not (numpy.isfinite(values).all() and values[0] < values[-1]):
        return None
    scores = (values - values.mean()) / values.std()
    # Rounded, since a mean that the script has subtracted depends on the order in its last bits.
    return [round(float(one.mean()) * 10**4) for one in (abs(scores), numpy.tanh(scores))]
