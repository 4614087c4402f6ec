"""Data-parallel training with DataLoader workers. The ranks save together on a signal."""

import argparse
import os
import signal
import time
from pathlib import Path

import torch
import torch.distributed as dist
from torch.utils.data import DataLoader, TensorDataset, get_worker_info

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", type=Path, required=True)
parser.add_argument("--save-on", default="SIGUSR1")
parser.add_argument("--epochs", type=int, default=64)
parser.add_argument("--epoch-seconds", type=float, default=0.25)
args = parser.parse_args()

dist.init_process_group("gloo")
rank = dist.get_rank()
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(8, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
data = TensorDataset(torch.randn(16, 8), torch.randn(16, 1))
loader = DataLoader(data, batch_size=8, num_workers=2, persistent_workers=True)

epoch = 0
if (args.out / "last.pt").exists():
    state = torch.load(args.out / "last.pt")
    model.load_state_dict(state["model"])
    optimizer.load_state_dict(state["optimizer"])
    epoch = state["epoch"]

signals: list[int] = []


def on_signal(number: int, _: object) -> None:
    who = "a worker" if get_worker_info() else f"rank {rank}"
    os.write(1, f"handler runs in {who}\n".encode())
    signals.append(number)


signal.signal(signal.Signals[args.save_on], on_signal)

while epoch < args.epochs:
    for inputs, targets in loader:
        optimizer.zero_grad()
        (model(inputs) - targets).square().mean().backward()
        optimizer.step()
    time.sleep(args.epoch_seconds)
    epoch += 1
    if rank == 0:
        os.write(1, f"epoch {epoch}\n".encode())
    signalled = torch.tensor(len(signals))
    dist.all_reduce(signalled)
    if signalled >= dist.get_world_size():
        break

if rank == 0:
    args.out.mkdir(parents=True, exist_ok=True)
    state = {"model": model.state_dict(), "optimizer": optimizer.state_dict(), "epoch": epoch}
    torch.save(state, args.out / "last.pt")
dist.destroy_process_group()
