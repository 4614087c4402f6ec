"""An Accelerate loop with DataLoader workers. The ranks save together on SIGUSR1."""

import argparse
import os
import signal
import time
from pathlib import Path

import torch
from accelerate import Accelerator  # type: ignore[import-untyped]
from torch.utils.data import DataLoader, TensorDataset, get_worker_info

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", type=Path, required=True)
parser.add_argument("--resume")
parser.add_argument("--epochs", type=int, default=64)
parser.add_argument("--epoch-seconds", type=float, default=0.25)
args = parser.parse_args()

accelerator = Accelerator(cpu=True)
model = torch.nn.Linear(8, 1)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
model, optimizer = accelerator.prepare(model, optimizer)
data = TensorDataset(torch.randn(16, 8), torch.randn(16, 1))
loader = DataLoader(data, batch_size=8, num_workers=2, persistent_workers=True)

epoch = 0
if args.resume:
    accelerator.load_state(args.resume, map_location="cpu")
    epoch = int(args.resume.rpartition("_")[2])

signals: list[int] = []


def on_signal(number: int, _: object) -> None:
    who = "a worker" if get_worker_info() else f"rank {accelerator.process_index}"
    os.write(1, f"handler runs in {who}\n".encode())
    signals.append(number)


signal.signal(signal.SIGUSR1, on_signal)

while epoch < args.epochs:
    for inputs, targets in loader:
        optimizer.zero_grad()
        accelerator.backward((model(inputs) - targets).square().mean())
        optimizer.step()
    time.sleep(args.epoch_seconds)
    epoch += 1
    if accelerator.is_main_process:
        os.write(1, f"epoch {epoch}\n".encode())
    if accelerator.reduce(torch.tensor(len(signals)), "sum") >= accelerator.num_processes:
        break

accelerator.save_state(args.out / "checkpoints" / f"checkpoint_{epoch}")
accelerator.end_training()
