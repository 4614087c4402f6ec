"""One rank's gradients of an accumulation that is still open."""

from __future__ import annotations

from collections.abc import Iterable

import torch
from torch import Tensor


def _local(tensor: Tensor) -> Tensor:
    """This rank's part of a DTensor."""
    return tensor.to_local() if hasattr(tensor, "to_local") else tensor


def capture(parameters: Iterable[Tensor]) -> dict[int, Tensor]:
    return {
        index: _local(one.grad.detach())
        for index, one in enumerate(parameters)
        if one.grad is not None
    }


def restore(parameters: Iterable[Tensor], saved: dict[int, Tensor]) -> None:
    for index, one in enumerate(parameters):
        if index not in saved:
            continue
        if saved[index].is_sparse:
            one.grad = saved[index].to(one.device)
            continue
        if one.grad is None or one.grad.is_sparse:  # a captured CUDA graph adds to the one it saw
            one.grad = torch.zeros_like(one)
        _local(one.grad).copy_(saved[index])
