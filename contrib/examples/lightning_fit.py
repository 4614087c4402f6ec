"""Trains with Lightning, and resumes mid-epoch with the very weights of an unbroken run.

Run it with `sbatch lightning_fit.sbatch`, or as `python lightning_fit.py`.
"""

import argparse
import hashlib
import time
from typing import Any

import autoresume.lightning
import torch
from lightning.pytorch import LightningModule, Trainer, seed_everything
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--epochs", type=int, default=100)
parser.add_argument("--batch-ms", type=int, default=0, help="sleep this long in each batch")
parser.add_argument("--nodes", type=int, default=1)
parser.add_argument("--devices", type=int, default=1, help="ranks on each node")
args = parser.parse_args()


class Classifier(LightningModule):  # type: ignore[misc, unused-ignore]
    def __init__(self) -> None:
        super().__init__()
        self.net = nn.Sequential(nn.Linear(32, 64), nn.ReLU(), nn.Dropout(0.1), nn.Linear(64, 4))

    def on_train_start(self) -> None:
        self.print(f"started at step {self.global_step}", flush=True)

    def training_step(self, batch: list[torch.Tensor]) -> torch.Tensor:
        time.sleep(args.batch_ms / 1000)
        return nn.functional.cross_entropy(self.net(batch[0]), batch[1])

    def validation_step(self, batch: list[torch.Tensor]) -> None:
        time.sleep(args.batch_ms / 1000)
        loss = nn.functional.cross_entropy(self.net(batch[0]), batch[1])
        self.log("val_loss", loss, sync_dist=True)

    def configure_optimizers(self) -> Any:
        optimizer = torch.optim.AdamW(self.parameters(), lr=0.01)
        return [optimizer], [torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.9)]


def make_loader(size: int, shuffle: bool) -> DataLoader[Any]:
    inputs = torch.randn(size, 32)
    return DataLoader(TensorDataset(inputs, inputs[:, :4].argmax(dim=1)), 16, shuffle=shuffle)


seed_everything(0)
model = Classifier()
trainer = Trainer(
    callbacks=[autoresume.lightning.AutoResume()],
    max_epochs=args.epochs,
    accumulate_grad_batches=3,
    accelerator="cpu",
    num_nodes=args.nodes,
    devices=args.devices,
    enable_progress_bar=False,
)
trainer.fit(model, make_loader(512, shuffle=True), make_loader(192, shuffle=False))

# Only a finished training comes this far.
if trainer.is_global_zero:
    weights = nn.utils.parameters_to_vector(model.parameters()).detach()
    digest = hashlib.sha256(bytes(weights.view(torch.uint8).tolist()))
    print(f"result: {digest.hexdigest()}", flush=True)

# Lightning leaves gloo's threads running, and one of them can abort a process that is exiting.
if torch.distributed.is_initialized():
    torch.distributed.destroy_process_group()
