"""Two fits and two Trainers in one process, each with its own dir=, and all with dated outputs.

The second of each kind asks for a requeue at its step 2, and goes slowly until that comes.
"""

import os
import subprocess
import time
from datetime import datetime
from pathlib import Path

import autoresume.lightning
import autoresume.transformers
import lightning.pytorch as pl
import torch
import transformers
from autoresume import trackers

STEPS = 40
OUT = Path(f"out/{datetime.now():%F_%H-%M-%S}")
DATA = [{"x": torch.ones(1)}] * STEPS


def note(name, step, owner):
    if name not in note.seen:
        note.seen.add(name)
        print(f"\n{name} starts at {step} with {owner.item():g} as {trackers.run_id()}", flush=True)
    if name.endswith("2") and step >= 2 and not (asked := Path(f"asked-{name}")).exists():
        asked.touch()
        note.stopping = True
        subprocess.run(
            ["scancel", "--signal=USR1", "--batch", os.environ["SLURM_JOB_ID"]], check=True
        )
    time.sleep(1 if note.stopping else 0)


note.seen, note.stopping = set(), False


class Net(pl.LightningModule):
    def __init__(self, name, number):
        super().__init__()
        self.name, self.layer = name, torch.nn.Linear(1, 1)
        self.register_buffer("owner", torch.tensor(float(number)))

    def forward(self, x):
        note(self.name, self.count(), self.owner)
        return {"loss": self.layer(x).square().mean()}

    def training_step(self, batch):
        return self(**batch)["loss"]

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


def fit(net):
    trainer = pl.Trainer(
        accelerator="cpu",
        default_root_dir=OUT / net.name,
        callbacks=[autoresume.lightning.AutoResume(dir=f"run/{net.name}")],
        max_epochs=1,
        logger=False,
        enable_progress_bar=False,
    )
    net.count = lambda: trainer.global_step
    trainer.fit(net, torch.utils.data.DataLoader(DATA))


def train(net):
    args = transformers.TrainingArguments(
        str(OUT / net.name), 1, num_train_epochs=1, use_cpu=True, disable_tqdm=True
    )
    trainer = transformers.Trainer(net, args, train_dataset=DATA)
    net.count = lambda: trainer.state.global_step
    start = autoresume.transformers.resume(trainer, dir=f"run/{net.name}")
    trainer.train(resume_from_checkpoint=start)


for number, name in enumerate(["fit1", "fit2", "train1", "train2"], 1):
    net = Net(name, number)
    (fit if name.startswith("fit") else train)(net)
    print(f"\n{name} ends at {net.count()} with {net.owner.item():g}", flush=True)
