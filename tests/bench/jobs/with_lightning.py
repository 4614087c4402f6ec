"""The work under Lightning, which saves and requeues by itself on SIGUSR1."""

from pathlib import Path

import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from work import Work

work = Work(None)


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(1))

    def training_step(self, batch):
        work.train()
        self.trainer.should_stop = work.finished
        return self.weight.sum()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.01)

    def on_save_checkpoint(self, checkpoint):
        checkpoint["work"] = work.step
        work.save(None)

    def on_load_checkpoint(self, checkpoint):
        work.step = checkpoint["work"]


trainer = lightning.Trainer(
    accelerator="cpu",
    max_epochs=1,
    logger=False,
    enable_progress_bar=False,
    enable_model_summary=False,
    enable_checkpointing=bool(work.period),
    callbacks=[ModelCheckpoint(".", every_n_train_steps=work.period)] if work.period else [],
)
newest = max(Path().glob("*.ckpt"), key=lambda path: path.stat().st_mtime, default=None)
trainer.fit(Model(), range(10 * work.total), ckpt_path=newest)
