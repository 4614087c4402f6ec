"""Small Lightning trainings, which note what they see and can be cut short."""

import importlib
import random
from pathlib import Path

import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset, IterableDataset, get_worker_info


class Crash(Exception):
    pass


class Numbers(Dataset):
    """With `noisy`, it draws from the global generators as an augmentation does."""

    def __init__(self, count=20, noisy=False):
        self.count, self.noisy = count, noisy

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        noise = random.random() + torch.rand(()) if self.noisy else 0
        return index, torch.sin(torch.arange(4.0) * index) + noise


class Stream(IterableDataset):
    def __iter__(self):
        order = torch.randperm(20).tolist()
        worker = get_worker_info()
        return map(Numbers().__getitem__, order[: 20 // worker.num_workers] if worker else order)


def shuffled(**options):
    return DataLoader(Numbers(noisy=not options.get("num_workers")), 2, shuffle=True, **options)


def make_module(pl, manual):
    class Net(pl.LightningModule):
        def __init__(self):
            super().__init__()
            self.automatic_optimization = not manual
            self.net = nn.Sequential(nn.Linear(4, 8), nn.Dropout(0.3), nn.Linear(8, 1))

        def loss(self, batch):
            parts = batch.values() if isinstance(batch, dict) else [batch]
            return sum((self.net(x) - x.sum(1, keepdim=True)).square().mean() for _, x in parts)

        def training_step(self, batch, index):
            if not manual:
                return self.loss(batch)
            self.manual_backward(self.loss(batch))
            for period, optimizer in zip((2, 3), self.optimizers(manual != "bare")):
                if index % period == period - 1:
                    optimizer.step()
                    optimizer.zero_grad()
            return None

        def validation_step(self, batch):
            self.log("val", self.loss(batch), sync_dist=True)

        def configure_optimizers(self):
            if manual:
                return [torch.optim.Adam(self.net[n].parameters(), 0.01) for n in (0, 2)]
            optimizer = torch.optim.Adam(self.parameters(), 0.01)
            kinds = torch.optim.lr_scheduler
            plateau = kinds.ReduceLROnPlateau(optimizer, "max", patience=0, factor=0.7)
            return [optimizer], [
                {"scheduler": kinds.ExponentialLR(optimizer, 0.95), "interval": "step"},
                {"scheduler": kinds.ExponentialLR(optimizer, 0.9), "interval": "epoch"},
                {"scheduler": plateau, "interval": "epoch", "monitor": "val"},
            ]

    return Net()


def make_two_part_module(pl):
    """With a backbone, a BatchNorm and one scheduler, as some of Lightning's callbacks need."""

    class Net(pl.LightningModule):
        def __init__(self):
            super().__init__()
            self.backbone = nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8))
            self.head = nn.Linear(8, 1)

        def training_step(self, batch):
            return (self.head(self.backbone(batch[1])) - batch[1][:, :1]).square().mean()

        def validation_step(self, batch):
            self.log("val", self.training_step(batch))

        def configure_optimizers(self):
            trained = [one for one in self.parameters() if one.requires_grad]
            optimizer = torch.optim.SGD(trained, 0.01, momentum=0.9)
            return [optimizer], [torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.9)]

    return Net()


def saved_step(trainer):
    """On any rank, since a save ends only when all have it."""
    saved = Path(trainer.default_root_dir).glob("autoresume-local/step-?????????")
    return max((int(path.name[5:]) for path in saved), default=0)


def make_witness(pl, events, steps):
    class Witness(pl.Callback):
        def on_train_start(self, trainer, module):
            self.first = max(trainer.global_step, saved_step(trainer))

        def on_train_batch_start(self, trainer, module, batch, index):
            if steps and saved_step(trainer) >= self.first + steps:
                raise Crash
            parts = batch.values() if isinstance(batch, dict) else [batch]
            logger_step = trainer.fit_loop.epoch_loop._batches_that_stepped
            seen = [indices.tolist() for indices, _ in parts]
            events.append((trainer.current_epoch, index, trainer.global_step, logger_step, seen))

        def on_validation_end(self, trainer, module):
            if not trainer.sanity_checking:
                events.append(("validated", trainer.callback_metrics["val"].item()))

        def on_train_epoch_end(self, trainer, module):
            events.append(("ended", trainer.current_epoch))

    return Witness()


def fit(root, events, callbacks, *, name="lightning.pytorch", steps=None, **options):
    """One attempt, which crashes after `steps`. Returns the trainer."""
    pl = importlib.import_module(name)
    pl.seed_everything(1, verbose=False)
    loader = options.pop("loader", shuffled)()
    two_parts, manual = options.pop("two_parts", False), options.pop("manual", False)
    module = make_two_part_module(pl) if two_parts else make_module(pl, manual)
    if optimizer := options.pop("optimizer", None):
        module.configure_optimizers = lambda: optimizer(module.parameters())
    validation = DataLoader(Numbers(4), 2, **options.pop("validation", {}))
    path = options.pop("ckpt_path", None)
    options = {"max_epochs": 3, "logger": False, "enable_checkpointing": False} | options
    options.setdefault("devices", 1)
    if module.automatic_optimization:
        options.setdefault("accumulate_grad_batches", 3)
    trainer = pl.Trainer(
        accelerator="cpu" if torch.distributed.is_initialized() else "auto",
        default_root_dir=root,
        callbacks=[*callbacks(pl), make_witness(pl, events, steps)],
        enable_progress_bar=False,
        enable_model_summary=False,
        **options,
    )
    trainer.fit(module, loader, validation, ckpt_path=path)
    return trainer


def fit_in_pieces(root, events, callbacks, **options):
    """Crashes after each save, so that every place is resumed from. Returns the last trainer."""
    for attempt in range(100):
        try:
            trainer = fit(root, events, callbacks, steps=1, **options)
        except Crash:
            continue
        assert attempt > 3
        return trainer
    raise AssertionError("the attempts make no progress")


def weights(trainer):
    return nn.utils.parameters_to_vector(trainer.lightning_module.parameters()).tolist()


def assert_exact(root, extra=lambda pl: [], **options):
    """The unbroken run has no callback of ours, so this also shows that ours changes nothing."""
    from autoresume.lightning import AutoResume

    unbroken, broken = [], []
    expected = fit(root / "unbroken", unbroken, extra, **options)
    trainer = fit_in_pieces(
        root / "broken", broken, lambda pl: [AutoResume(every_n_steps=1), *extra(pl)], **options
    )
    assert broken == unbroken
    assert weights(trainer) == weights(expected)
    return trainer, expected
