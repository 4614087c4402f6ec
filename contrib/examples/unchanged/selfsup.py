"""A denoising autoencoder. It saves on SIGUSR1 and exits 0, and marks its end with a file."""

import argparse
import signal
import sys
import time
from pathlib import Path

import torch

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", type=Path, required=True)
parser.add_argument("--resume", choices=["auto", "no"], default="no")
parser.add_argument("--epochs", type=int, default=64)
parser.add_argument("--epoch-seconds", type=float, default=0.25)
args = parser.parse_args()

weights = args.out / "weights"
weights.mkdir(parents=True, exist_ok=True)
model = torch.nn.Sequential(torch.nn.Linear(16, 4), torch.nn.Linear(4, 16))
optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)

epoch = 0
saved = [int(path.stem.removeprefix("model_epoch")) for path in weights.glob("model_epoch*.pth")]
if args.resume == "auto" and saved:
    epoch = max(saved)
    state = torch.load(weights / f"model_epoch{epoch}.pth")
    model.load_state_dict(state["model"])
    optimizer.load_state_dict(state["optimizer"])

signals: list[int] = []
signal.signal(signal.SIGUSR1, lambda number, _: signals.append(number))

while epoch < args.epochs:
    clean = torch.randn(32, 16)
    loss = (model(clean + 0.1 * torch.randn_like(clean)) - clean).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    time.sleep(args.epoch_seconds)
    epoch += 1
    print(f"epoch {epoch}", flush=True)
    if signals or epoch == args.epochs:
        state = {"model": model.state_dict(), "optimizer": optimizer.state_dict()}
        torch.save(state, weights / f"model_epoch{epoch}.pth")
    if signals and epoch < args.epochs:
        sys.exit(0)
(weights / "model.finished").touch()
