"""Trains with PyTorch DDP, and resumes mid-epoch with the very weights of an unbroken run.

Run it with `sbatch ddp.sbatch`, under torchrun, or as `python ddp.py`.
"""

import argparse
import hashlib
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import autoresume
import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import BatchSampler, DataLoader, DistributedSampler, TensorDataset

FEATURES, CLASSES, BATCH = 32, 4, 16


def parse_args() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1000, help="optimizer updates in all")
    parser.add_argument("--step-ms", type=int, default=0, help="sleep this long in each step")
    parser.add_argument("--save-every", type=int, default=0, help="also save unasked")
    parser.add_argument("--out", type=Path, help="write the final weights here")
    return parser.parse_args()


def make_dataset() -> TensorDataset:
    generator = torch.Generator().manual_seed(0)
    inputs = torch.randn(2048, FEATURES, generator=generator)
    teacher = torch.randn(FEATURES, CLASSES, generator=generator)
    return TensorDataset(inputs, (inputs @ teacher).argmax(dim=1))


def batches(dataset: TensorDataset, step: int) -> Iterator[list[torch.Tensor]]:
    """Yields this rank's batches from `step` on, without loading those before it."""
    sampler: DistributedSampler[int] = DistributedSampler(dataset, shuffle=True)
    order = BatchSampler(sampler, BATCH, drop_last=True)
    epoch, done = divmod(step, len(order))
    while True:
        sampler.set_epoch(epoch)
        # With no generator of its own, a loader draws its workers' seed from the global one, so
        # starting it mid-epoch would shift dropout. Seed any augmentation by epoch and index.
        generator = torch.Generator().manual_seed(epoch)
        rest = list(order)[done:]
        yield from DataLoader(dataset, batch_sampler=rest, num_workers=2, generator=generator)
        epoch, done = epoch + 1, 0


def save(folder: Path, parts: dict[str, Any], rank: int) -> None:
    if rank == 0:
        torch.save({name: part.state_dict() for name, part in parts.items()}, folder / "state.pt")
    torch.save(torch.get_rng_state(), folder / f"rng-{rank}.pt")


def load(folder: Path, parts: dict[str, Any], rank: int) -> None:
    state = torch.load(folder / "state.pt")
    for name, part in parts.items():
        part.load_state_dict(state[name])
    torch.set_rng_state(torch.load(folder / f"rng-{rank}.pt"))


def train(args: argparse.Namespace, run: autoresume.Run) -> nn.Module:
    torch.manual_seed(1 + run.rank)
    net = nn.Sequential(nn.Linear(FEATURES, 64), nn.ReLU(), nn.Dropout(0.1), nn.Linear(64, CLASSES))
    model = DistributedDataParallel(net)
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.01)
    scheduler = torch.optim.lr_scheduler.StepLR(optimizer, step_size=25, gamma=0.9)
    parts = {"net": net, "optimizer": optimizer, "scheduler": scheduler}

    # DDP regroups its gradient buckets after the first backward pass, which changes the order of
    # the sums. Spend that pass here, so that the first step after a resume is like any other.
    model(torch.zeros(BATCH, FEATURES)).sum().backward()

    step = 0
    if run.latest:
        load(run.latest.path, parts, run.rank)
        step = run.latest.step
    if run.rank == 0:
        print(f"started at step {step}", flush=True)

    data = batches(make_dataset(), step)
    while step < args.steps:
        inputs, labels = next(data)
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(inputs), labels)
        torch.autograd.backward(loss)
        optimizer.step()
        scheduler.step()
        time.sleep(args.step_ms / 1000)
        step += 1
        if run.rank == 0 and step % 100 == 0:
            print(f"step {step}: loss {loss.item():.4f}", flush=True)
        if run.should_checkpoint(step) or (args.save_every and step % args.save_every == 0):
            # Exits here if the job is about to be requeued. A full disk costs only this checkpoint.
            with run.checkpoint(step, periodic=True) as folder:
                save(folder, parts, run.rank)
    return net


def main() -> None:
    args = parse_args()
    run = autoresume.attach()
    if "MASTER_ADDR" in os.environ and "RANK" in os.environ:
        dist.init_process_group("gloo")
    elif run.world_size == 1:
        store = dist.HashStore()  # type: ignore[attr-defined, unused-ignore]
        dist.init_process_group("gloo", store=store, rank=0, world_size=1)
    else:
        raise SystemExit("start several ranks through torchrun, as ddp.sbatch does")
    try:
        net = train(args, run)
    finally:
        dist.destroy_process_group()

    if run.rank == 0:
        if args.out:
            torch.save(net.state_dict(), args.out)
        weights = nn.utils.parameters_to_vector(net.parameters()).detach()
        digest = hashlib.sha256(bytes(weights.view(torch.uint8).tolist()))
        print(f"result: {digest.hexdigest()}", flush=True)


if __name__ == "__main__":
    main()
