"""Writes and reads named objects that have a state_dict.

In a process group, modules and sharded optimizers go through torch.distributed.checkpoint, which
writes each shard once and can reshard it. All else goes in files of each rank's own. An optimizer
that is not sharded is only in rank 0's: to load one from shards, PyTorch must first step it with
dense gradients and no closure, which SparseAdam and LBFGS refuse.
"""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.distributed.checkpoint import state_dict as parallel
from torch.distributed.checkpoint.default_planner import DefaultSavePlanner
from torch.distributed.checkpoint.filesystem import FileSystemReader
from torch.distributed.checkpoint.state_dict_loader import load as load_shards
from torch.distributed.checkpoint.state_dict_saver import save as save_shards
from torch.distributed.fsdp import FullyShardedDataParallel
from torch.distributed.tensor import DTensor, distribute_tensor
from torch.optim import Optimizer

from ._devices import to_our_devices
from ._extras import warn
from ._feed import State
from ._loop import is_distributed, read
from ._native import Error

_SHARDS = "shards"
_AS_RANK_0 = "as rank 0"


class Objects:
    def __init__(self, named: dict[str, Any]) -> None:
        for name, one in named.items():
            _check(name, one)
        self._named = named
        self._modules = {name: one for name, one in named.items() if isinstance(one, nn.Module)}
        self._owners = {
            name: self._owner(name, one)
            for name, one in named.items()
            if isinstance(one, Optimizer)
        }

    def parameters(self) -> Iterator[torch.Tensor]:
        return (one for name in sorted(self._modules) for one in self._modules[name].parameters())

    def optimizers(self) -> Iterator[Optimizer]:
        return (self._named[name] for name in self._owners)

    def save(self, folder: Path, rank: int) -> None:
        shards = self._shards_to_save() if is_distributed() else {}
        if shards:
            # DDP's ranks hold different buffers, such as BatchNorm's, and go on with rank 0's.
            planner = DefaultSavePlanner(dedup_save_to_lowest_rank=True)
            save_shards(shards, checkpoint_id=folder / _SHARDS, planner=planner)
        for name in self._owners:
            if hasattr(self._named[name], "consolidate_state_dict"):  # ZeroRedundancyOptimizer
                self._named[name].consolidate_state_dict()
        own = {name: self._own_state(name, name in shards, rank) for name in self._named}
        others = {name: own.pop(name) for name in self._named if self._is_other(name)}
        torch.save(own, folder / f"objects-{rank}.pt")
        torch.save(others, folder / f"others-{rank}.pt")

    def load(self, folder: Path, rank: int, *, speak: bool) -> None:
        own = read(folder / f"objects-{rank}.pt")
        own.update(_read_others(folder, rank, to_our_devices(self.parameters())))
        if missing := ", ".join(name for name in self._named if name not in own):
            raise Error(
                f"{folder} holds {', '.join(own) or 'no objects'}, but not {missing}; "
                "use the names that saved it, or start afresh with --ckpt-from=none"
            )
        if speak and (unused := ", ".join(name for name in own if name not in self._named)):
            warn(f"{folder} also holds {unused}, which this loop does not name and will not save")
        if copies := [name for name in self._owners if own[name] == _AS_RANK_0]:
            first = read(folder / "objects-0.pt")
            own.update({name: first[name] for name in copies})
        # Optimizers first: PyTorch makes room for their state by an update with zero gradients.
        for name in sorted(self._named, key=lambda name: name not in self._owners):
            with _naming(name, folder):
                self._load_one(name, own[name], folder / _SHARDS)

    def check_copies(self, folder: Path, ranks: int, *, speak: bool) -> None:
        """Before all ranks get rank 0's other objects, as another number of them does."""
        first = _read_others(folder, 0)
        for name in first.keys() & self._named.keys():
            if any(map(_is_shard, _leaves(first[name]))) and ranks > 1:
                raise Error(
                    f"{name} in {folder} holds shards of {ranks} ranks, which only a module or an "
                    f"optimizer can share out anew; make it an nn.Module, or run on {ranks} ranks"
                )
        second = _read_others(folder, 1) if speak and ranks > 1 else {}
        for name in sorted(first.keys() & second.keys() & self._named.keys()):
            if _differ(first[name], second[name]):
                warn(f"{name} differed between the {ranks} ranks, and all now get rank 0's")

    def _is_other(self, name: str) -> bool:
        return name not in self._modules and name not in self._owners

    def _owner(self, name: str, optimizer: Optimizer) -> nn.Module:
        """The module by whose names the optimizer's parameters are known."""
        wanted = {id(one) for group in optimizer.param_groups for one in group["params"]}
        for module in [*self._modules.values(), nn.ModuleList(self._modules.values())]:
            if wanted <= {id(one) for one in module.parameters()}:
                return module
        raise ValueError(
            f"{name} updates parameters that are in none of the named modules, and would not be "
            "saved; name every module, and put loose parameters in an nn.ParameterList"
        )

    def _shards_to_save(self) -> State:
        shards: State = {name: _weights(one) for name, one in self._modules.items()}
        for name, owner in self._owners.items():
            # Asking an optimizer that has yet to step would make it step.
            if self._named[name].state and _is_sharded(owner):
                shards[name] = parallel.get_optimizer_state_dict(owner, self._named[name])["state"]
        return {name: state for name, state in shards.items() if state}

    def _own_state(self, name: str, sharded: bool, rank: int) -> Any:
        """None stands for what is in the shards."""
        one = self._named[name]
        if name in self._modules:
            return None if sharded else _weights(one)
        if sharded:
            return {**one.state_dict(), "state": None}
        if name in self._owners and rank and is_distributed():
            return _AS_RANK_0
        return one.state_dict()

    def _load_one(self, name: str, own: Any, shards: Path) -> None:
        one = self._named[name]
        if name in self._modules:
            _load_module(name, one, own, shards)
        elif name in self._owners and own.get("state", {}) is None:
            _load_optimizer(name, one, self._owners[name], shards)
            _set_groups(one, own["param_groups"])
        elif name in self._owners and _is_sharded(self._owners[name]):
            one.load_state_dict(_sharded_like_weights(own, one))
        else:
            one.load_state_dict(own)


def _check(name: str, one: Any) -> None:
    if not all(
        callable(getattr(one, method, None)) for method in ("state_dict", "load_state_dict")
    ):
        raise TypeError(
            f"{name} is a {type(one).__name__}, which has no state_dict() and load_state_dict(); "
            "wrap it in an object that has both"
        )


def _read_others(folder: Path, rank: int, map_location: Any = "cpu") -> State:
    """Release 0.2.0 kept them beside the optimizers. `load` misses any that is in neither file."""
    path = folder / f"others-{rank}.pt"
    return dict(read(path, map_location)) if path.is_file() else {}


def _leaves(state: Any) -> Iterator[Any]:
    if isinstance(state, (dict, list, tuple)):
        for one in state.values() if isinstance(state, dict) else state:
            yield from _leaves(one)
    else:
        yield state


def _is_shard(one: Any) -> bool:
    return isinstance(one, DTensor) and not all(how.is_replicate() for how in one.placements)


def _differ(first: Any, second: Any) -> bool:
    """In their tensors and plain values."""

    def unequal(one: Any, other: Any) -> bool:
        if type(one) is type(other) is torch.Tensor:
            return not torch.equal(one, other)
        return isinstance(one, (int, float, str)) and one != other

    ours, theirs = list(_leaves(first)), list(_leaves(second))
    return len(ours) != len(theirs) or any(map(unequal, ours, theirs))


def _cut_like(whole: Any, shard: Any) -> Any:
    """This rank's part of what one process without a group has saved."""
    if isinstance(shard, DTensor) and type(whole) is torch.Tensor and whole.shape == shard.shape:
        return distribute_tensor(whole, shard.device_mesh, shard.placements, src_data_rank=None)
    return whole


def _sharded_like_weights(saved: State, optimizer: Optimizer) -> State:
    keys = (key for group in saved["param_groups"] for key in group["params"])
    weights = dict(zip(keys, (one for group in optimizer.param_groups for one in group["params"])))
    state = {
        key: {name: _cut_like(value, weights[key]) for name, value in values.items()}
        for key, values in saved["state"].items()
    }
    return {**saved, "state": state}


def _is_sharded(module: nn.Module) -> bool:
    return any(isinstance(one, DTensor) for one in module.parameters()) or any(
        isinstance(one, FullyShardedDataParallel) for one in module.modules()
    )


@contextmanager
def _naming(name: str, folder: Path) -> Iterator[None]:
    try:
        yield
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # PyTorch's CheckpointException is no Exception
        raise Error(
            f"cannot load {name} from {folder}, for the reason above; build it as when it was "
            "saved, or start afresh with --ckpt-from=none"
        ) from error


def _weights(module: nn.Module) -> State:
    """Under names that do not depend on DDP, FSDP or torch.compile."""
    return parallel.get_model_state_dict(module) if module.state_dict() else {}


def _saved_under(name: str, shards: Path) -> set[str]:
    """The keys one level below `name`: a module's tensors, or an optimizer's parameters."""
    paths = FileSystemReader(shards).read_metadata().planner_data.values()
    return {path[1] for path in paths if path[0] == name}


def _refuse_surplus(saved: set[str], ours: State) -> None:
    """A load would pass over these in silence, and the next save would drop them."""
    if surplus := sorted(saved - set(ours)):
        raise ValueError(f"the checkpoint has {len(surplus)} more entries, such as {surplus[0]!r}")


def _read_shards(state: State, shards: Path) -> None:
    """Each rank by itself: a collective would hang on a module that only rank 0 has."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "torch.distributed is disabled")
        load_shards(state, checkpoint_id=shards, no_dist=True)


def _load_module(name: str, module: nn.Module, own: State | None, shards: Path) -> None:
    if own is None:
        state = {name: _weights(module)}
        _refuse_surplus(_saved_under(name, shards), state[name])
        _read_shards(state, shards)
        own = state[name]
    elif _is_sharded(module):
        ours = _weights(module)
        own = {key: _cut_like(value, ours.get(key)) for key, value in own.items()}
    if own or module.state_dict():
        parallel.set_model_state_dict(module, own)


def _load_optimizer(name: str, optimizer: Optimizer, owner: nn.Module, shards: Path) -> None:
    optimizer.zero_grad(set_to_none=True)  # with gradients around, PyTorch would make no room
    room: Any = parallel.get_optimizer_state_dict(owner, optimizer)
    saved = _saved_under(name, shards)
    _refuse_surplus(saved, room["state"])
    state = {name: {key: room["state"][key] for key in room["state"] if key in saved}}
    _read_shards(state, shards)
    room["state"].update(state[name])
    parallel.set_optimizer_state_dict(owner, optimizer, room)
    # A parameter that has had no gradient yet must start without state, as in an unbroken run.
    for group, names in zip(optimizer.param_groups, room["param_groups"]):
        if len(group["params"]) == len(names["params"]):  # not so for FSDP's flat parameters
            for parameter, key in zip(group["params"], names["params"]):
                if key not in saved:
                    optimizer.state.pop(parameter, None)


def _set_groups(optimizer: Optimizer, saved: list[State]) -> None:
    if len(saved) != len(optimizer.param_groups):
        raise ValueError(f"it had {len(saved)} parameter groups, not {len(optimizer.param_groups)}")
    for group, values in zip(optimizer.param_groups, saved):
        group.update({key: values[key] for key in values if key not in ("params", "param_names")})
