"""A sharded PyTorch loop whose updates are the same on however many nodes each attempt gets.

Run it with `sbatch any_nodes.sbatch`.
"""

import argparse
import math
import time

import autoresume
import torch
import torch.distributed as dist
from autoresume.torch import Loop
from common import BATCH, CLASSES, FEATURES, make_dataset, parse_args
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.utils.data import DistributedSampler
from torchdata.stateful_dataloader import StatefulDataLoader

GLOBAL_BATCH = 6 * BATCH  # one, two or three ranks share it evenly


def train(args: argparse.Namespace) -> None:
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(FEATURES, 64), nn.Tanh(), nn.Linear(64, CLASSES))
    fully_shard(model, mesh=init_device_mesh("cpu", (dist.get_world_size(),)))
    dataset = make_dataset()
    sampler: DistributedSampler[int] = DistributedSampler(dataset, shuffle=True)
    loader = StatefulDataLoader(dataset, BATCH, sampler=sampler)
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.01)
    steps = args.epochs * math.ceil(len(dataset) / GLOBAL_BATCH)  # not from len(loader)
    scheduler = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)

    loop = Loop(
        model=model,
        optimizer=optimizer,
        scheduler=scheduler,
        loader=loader,
        global_batch=GLOBAL_BATCH,
    )
    losses = torch.zeros(())
    for epoch in loop.epochs(args.epochs):
        sampler.set_epoch(epoch)
        for inputs, labels in loop.batches():
            loss = nn.functional.cross_entropy(model(inputs), labels) * loop.weight
            torch.autograd.backward(loss)
            losses += loss.detach()
            if loop.update_due:
                optimizer.step()
                optimizer.zero_grad()
                scheduler.step()
                loop.step_done()
                report(loop, losses)
                time.sleep(args.step_ms / 1000)
    loop.save()


def report(loop: Loop, losses: torch.Tensor) -> None:
    dist.all_reduce(losses)
    if loop.run.rank == 0:
        mean = losses.item() / loop.run.world_size
        print(f"step {loop.step} of {loop.run.total}: loss {mean:.6f}", flush=True)
    losses.zero_()


def main() -> None:
    args = parse_args(__doc__)
    run = autoresume.attach()
    meet = args.meet.absolute().as_uri()
    dist.init_process_group("gloo", meet, rank=run.rank, world_size=run.world_size)
    try:
        train(args)
    finally:
        dist.destroy_process_group()


if __name__ == "__main__":
    main()
