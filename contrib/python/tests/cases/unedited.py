"""Training scripts that know nothing of autoresume: `unedited.py FRAMEWORK SCRIPT OPTION...`.

Each prints a `result` line after each training. The variable STOP_AT lists the counts of batches,
over all attempts, at which the job is asked to requeue.
"""

import hashlib
import os
import random
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

FRAMEWORK, SCRIPT, *OPTIONS = sys.argv[1:]
X = np.random.default_rng(0).normal(size=(24, 4)).astype("float32")
Y = X.sum(1, keepdims=True)


def is_first_rank():
    return os.environ.get("RANK", os.environ.get("LOCAL_RANK", "0")) == "0"


def note_batch():
    if not is_first_rank():
        return
    with open("batches", "a") as file:
        file.write(".")
        count = file.tell()
    if str(count) in os.getenv("KILL_AT", "").split():
        os._exit(9)
    if str(count) in os.getenv("STOP_AT", "").split():
        job = os.getenv("SLURM_JOB_ID") or os.getenv("AUTORESUME_CKPT_DIR")
        request = os.getenv("STOP_WITH", "requeue")
        subprocess.run(["autoresume", request, "--no-wait", job], check=True, capture_output=True)
        time.sleep(1)


def report(arrays, *more):
    digest = hashlib.sha256(b"".join(np.asarray(one).tobytes() for one in arrays)).hexdigest()
    if is_first_rank():  # in one write, since others share the log
        os.write(1, f"\nresult {digest[:16]} {' '.join(map(str, more))}\n".encode())


def weights(module):
    return [one.detach().float().cpu() for one in module.state_dict().values()]


def on_gpu(options):
    """One process trains on a GPU, if there is one."""
    import torch

    ranks = options.get("devices") or os.getenv("WORLD_SIZE") or os.getenv("SLURM_NTASKS") or 1
    return torch.cuda.device_count() == int(ranks) == 1


def layers():
    from torch import nn

    return nn.Sequential(nn.Linear(4, 8), nn.Dropout(0.3), nn.Linear(8, 1))


def lightning(out, fold=0, again=False, ckpt_path=None, tune=False, **options):
    import importlib

    import torch
    from torch.utils.data import DataLoader, TensorDataset

    pl = importlib.import_module({"lightning": "lightning.pytorch"}.get(FRAMEWORK, FRAMEWORK))

    class Net(pl.LightningModule):
        def __init__(self):
            super().__init__()
            self.layers, self.lr = layers(), 0.05

        def training_step(self, batch):
            note_batch()
            return (self.layers(batch[0]) - batch[1]).square().mean()

        def validation_step(self, batch):
            self.log("val", (self.layers(batch[0]) - batch[1]).square().mean())

        test_step = validation_step

        def configure_optimizers(self):
            return torch.optim.Adam(self.parameters(), self.lr)

    data = TensorDataset(torch.tensor(X), torch.tensor(Y + fold))
    loaders = DataLoader(data, 4, shuffle=True), DataLoader(data, 24)
    one_file = {"filename": "best", "enable_version_counter": False} if "file" in OPTIONS else {}
    saver = pl.callbacks.ModelCheckpoint(monitor="val", save_last=True, **one_file)
    trainer = pl.Trainer(
        default_root_dir=out,
        accelerator="cuda" if on_gpu(options) else "cpu",
        max_epochs=3,
        callbacks=[saver],
        logger=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        **options,
    )
    net = Net()
    if tune:
        pl.tuner.Tuner(trainer).lr_find(net, *loaders, num_training=14)
    trainer.fit(net, *loaders, ckpt_path=ckpt_path)
    if again:
        trainer.fit_loop.max_epochs = 5
        trainer.fit(net, *loaders)
    last, metric = weights(net), trainer.callback_metrics.get("val")
    report(last, metric, trainer.global_step, trainer.logged_metrics.get("val"))
    if "best" in OPTIONS:
        trainer.test(net, loaders[1], ckpt_path="best", verbose=False)
        report(weights(net), Path(saver.best_model_path).name)


def transformers(out, fold=0, again=False, resume=None, shared=False, **options):
    import torch
    import transformers as hf

    class Net(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = layers()
            if shared:  # which safetensors refuses to save
                self.alias = self.layers

        def forward(self, x, labels):
            if self.training:
                note_batch()
            return {"loss": (self.layers(x) - labels).square().mean()}

    class Patience(hf.EarlyStoppingCallback):
        def __init__(self):
            super().__init__(early_stopping_patience=2)

    data = [{"x": x, "labels": y + fold} for x, y in zip(X, Y)]
    best = {"load_best_model_at_end": True, "save_total_limit": 1, "learning_rate": 0.6}
    settings = {"learning_rate": 0.05, "save_strategy": "epoch", "eval_strategy": "epoch"}
    settings |= (best if "best" in OPTIONS else {}) | options
    args = hf.TrainingArguments(out, 4, use_cpu=not on_gpu(options), disable_tqdm=True, **settings)
    callbacks = [Patience()] if "best" in OPTIONS else []
    trainer = hf.Trainer(Net(), args, train_dataset=data, eval_dataset=data, callbacks=callbacks)
    trainer.train(resume)
    if again:
        trainer.train()
    report(weights(trainer.model), trainer.state.global_step, trainer.state.best_metric)
    if "summary" in OPTIONS:
        losses = [one["train_loss"] for one in trainer.state.log_history if "train_loss" in one]
        report([], losses, list(Path(out).glob("checkpoint-*")))


def keras(out, fold=0, again=False, data="arrays", callbacks=()):
    import keras as k

    class Batches(k.utils.PyDataset):
        def __init__(self):
            super().__init__()
            self.order = np.arange(len(X))

        def __len__(self):
            return 6

        def __getitem__(self, index):
            rows = self.order[index * 4 : index * 4 + 4]
            return X[rows] + np.random.normal(size=(4, 4)).astype("float32") / 9, Y[rows]

        def on_epoch_end(self):
            np.random.shuffle(self.order)

    def stream():
        while True:
            rows = np.random.permutation(len(X))
            yield from ((X[part], Y[part]) for part in rows.reshape(-1, 3))

    def loader(unsized=False):
        import torch
        from torch.utils.data import DataLoader, IterableDataset

        class Rows(IterableDataset):
            def __iter__(self):
                return ((X[row], Y[row]) for row in torch.randperm(len(X)))

        torch.manual_seed(1)
        own = {"shuffle": True, "generator": torch.Generator().manual_seed(1)}
        return DataLoader(Rows(), 4) if unsized else DataLoader(list(zip(X, Y)), 4, **own)

    given = {
        "arrays": lambda: {"x": X, "y": Y + fold, "batch_size": 4},
        "dataset": lambda: {"x": Batches()},
        "counted": lambda: {"x": Batches(), "steps_per_epoch": 6},
        "spanning": lambda: {"x": X, "y": Y, "batch_size": 2, "steps_per_epoch": 6},
        "stream": lambda: {"x": stream(), "steps_per_epoch": 6},
        "loader": lambda: {"x": loader()},
        "unsized": lambda: {"x": loader(unsized=True)},
    }[data]
    middle = [k.layers.Dense(8), k.layers.BatchNormalization(), k.layers.Dropout(0.3)]
    model = k.Sequential([k.Input((4,)), *middle, k.layers.Dense(1)])
    model.compile(k.optimizers.Adam(0.3), "mse", metrics=["mae"])
    os.makedirs(out, exist_ok=True)
    callbacks = [
        k.callbacks.LambdaCallback(on_train_batch_end=lambda *_, **__: note_batch()),
        k.callbacks.LearningRateScheduler(lambda _, rate: rate * 0.9),
        k.callbacks.EarlyStopping(patience=2, restore_best_weights=True),
        k.callbacks.ModelCheckpoint(f"{out}/{{epoch}}.keras"),
        k.callbacks.CSVLogger(f"{out}/log.csv"),
        *callbacks,
    ]
    if "file" in OPTIONS:
        callbacks.append(k.callbacks.ModelCheckpoint(f"{out}/best.keras", save_best_only=True))
    options = {"epochs": 3, "validation_data": (X, Y), "callbacks": callbacks, "verbose": 0}
    fit = model.fit(**given(), **options)
    if again:
        fit = model.fit(**given(), **options)
    history = [*fit.history.values(), fit.epoch]
    report([*model.get_weights(), *history, Path(out, "log.csv").read_bytes()])
    for name in ("best", "1") if "file" in OPTIONS else ():
        report(k.saving.load_model(f"{out}/{name}.keras").get_weights())


def seed():
    number = int(os.environ.get("SEED", "1"))
    random.seed(number)
    np.random.seed(number)
    if FRAMEWORK != "keras" or os.environ["KERAS_BACKEND"] == "torch":
        import torch

        torch.manual_seed(number)


train = {"transformers": transformers, "keras": keras}.get(FRAMEWORK, lightning)
if __name__ == "__main__":
    seed()
    path = Path(SCRIPT).absolute()
    exec(compile(path.read_text(), path, "exec"))
