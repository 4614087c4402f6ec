"""Trains on while PyTorch's async_save writes each checkpoint.

Run it with `sbatch background.sbatch`, or as `python background.py`.
"""

import argparse
import hashlib
import time
from pathlib import Path
from typing import Any

import autoresume
import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.checkpoint.state_dict import get_state_dict, set_state_dict
from torch.distributed.checkpoint.state_dict_loader import load
from torch.distributed.checkpoint.state_dict_saver import async_save
from torch.nn.parallel import DistributedDataParallel


def parse_args() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1000, help="optimizer updates in all")
    parser.add_argument("--step-ms", type=int, default=0, help="sleep this long in each step")
    parser.add_argument("--save-every", type=int, default=0, help="also save unasked")
    parser.add_argument("--meet", type=Path, help="a new file that all ranks can reach")
    return parser.parse_args()


def train(args: argparse.Namespace, run: autoresume.Run) -> nn.Module:
    torch.manual_seed(0)
    model = DistributedDataParallel(nn.Sequential(nn.Linear(32, 64), nn.ReLU(), nn.Linear(64, 1)))
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.01)
    # The writers' collectives run beside the training's, so they need a group of their own.
    writers = dist.new_group(backend="gloo")

    def state() -> dict[str, Any]:
        weights, moments = get_state_dict(model, optimizer)
        return {"model": weights, "optimizer": moments}

    step = 0
    if run.latest:
        saved = state()
        load(saved, checkpoint_id=run.latest.path)
        set_state_dict(
            model, optimizer, model_state_dict=saved["model"], optim_state_dict=saved["optimizer"]
        )
        step = run.latest.step
    if run.rank == 0:
        print(f"started at step {step}", flush=True)

    while step < args.steps:
        batch = torch.Generator().manual_seed(step * run.world_size + run.rank)
        inputs = torch.randn(16, 32, generator=batch)
        optimizer.zero_grad()
        loss = nn.functional.mse_loss(model(inputs), inputs.sin().sum(dim=1, keepdim=True))
        torch.autograd.backward(loss)
        optimizer.step()
        time.sleep(args.step_ms / 1000)
        step += 1
        if run.should_checkpoint(step) or (args.save_every and step % args.save_every == 0):
            # A stop waits, and exits here. A full disk costs only this checkpoint.
            with run.checkpoint(step, background=True, periodic=True) as folder:
                run.commit_when(async_save(state(), checkpoint_id=folder, process_group=writers))
    run.wait()  # the last writers still need their group
    return model


def main() -> None:
    args = parse_args()
    run = autoresume.attach()
    if args.meet:
        meet = f"file://{args.meet.absolute()}"
        dist.init_process_group("gloo", meet, rank=run.rank, world_size=run.world_size)
    elif run.world_size == 1:
        store = dist.HashStore()  # type: ignore[attr-defined, unused-ignore]
        dist.init_process_group("gloo", store=store, rank=0, world_size=1)
    else:
        raise SystemExit("several ranks need --meet, as in background.sbatch")
    try:
        model = train(args, run)
    finally:
        dist.destroy_process_group()

    if run.rank == 0:
        weights = nn.utils.parameters_to_vector(model.parameters()).detach()
        digest = hashlib.sha256(bytes(weights.view(torch.uint8).tolist()))
        print(f"result: {digest.hexdigest()}", flush=True)


if __name__ == "__main__":
    main()
