"""Lightning and the Hugging Face Trainer, where each attempt has another number of ranks."""

import logging
import os
from collections import Counter
from contextlib import suppress
from pathlib import Path

import autoresume
import autoresume.transformers
import lightning.pytorch as pl
import torch
import torch.distributed as dist
import transformers
from accelerate.state import AcceleratorState, GradientState
from autoresume.lightning import AutoResume
from harness import numbers
from lightning.pytorch.plugins.environments import TorchElasticEnvironment
from regroup import assert_same, run
from torch.utils.data import DataLoader
from toys import Numbers, Stream, calm_loss, calm_net

# The first prepare() would import it, which draws a random number in one attempt alone.
with suppress(ImportError):
    import datasets  # noqa: F401

logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)

SAMPLES, EPOCHS = 48, 2  # in updates of 8
EVERY = list(range(SAMPLES))
PADDING = "the padding of an epoch's last update and the random numbers differ"


class Environment(TorchElasticEnvironment):
    """For a group that is there already."""

    main_port = 1


def fit(make_loader=None, callbacks=list, **options):
    def train(outcome):
        class Module(pl.LightningModule):
            def __init__(self):
                super().__init__()
                self.net = calm_net()

            def training_step(self, batch):
                outcome.fed.append((self.current_epoch, self.global_step, batch.tolist()))
                outcome.totals.append(autoresume.attach().total)
                return calm_loss(self.net, batch)

            def on_before_optimizer_step(self, optimizer):
                outcome.rates.append(optimizer.param_groups[0]["lr"])

            def configure_optimizers(self):
                optimizer = torch.optim.Adam(self.parameters(), 0.05)
                steps = self.trainer.estimated_stepping_batches
                linear = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: 1 - step / steps)
                return [optimizer], [{"scheduler": linear, "interval": "step"}]

        pl.seed_everything(1, verbose=False)
        quiet = ("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary")
        trainer = pl.Trainer(
            accelerator="cpu",
            strategy="ddp",
            devices=dist.get_world_size(),
            plugins=[Environment()],
            callbacks=[AutoResume(), *callbacks()],
            **dict.fromkeys(quiet, False),
            **{"max_epochs": EPOCHS, "accumulate_grad_batches": 2} | options,
        )
        loader = make_loader() if make_loader else DataLoader(Numbers(size=SAMPLES), 2, True)
        trainer.fit(module := Module(), loader)
        outcome.weights = numbers(module)

    return train


def hugging_face(**options):
    def train(outcome):
        class Noting(transformers.Trainer):
            def compute_loss(self, model, inputs, **_):
                epoch, step = int(self.state.epoch), self.state.global_step
                outcome.fed.append((epoch, step, inputs["numbers"].tolist()))
                outcome.totals.append(autoresume.attach().total)
                return calm_loss(model, inputs["numbers"])

        class Rates(transformers.TrainerCallback):
            def on_pre_optimizer_step(self, *_, optimizer, **__):
                outcome.rates.append(optimizer.param_groups[0]["lr"])

        AcceleratorState._reset_state(reset_partial_state=True)
        GradientState._reset_state()
        os.environ.pop("ACCELERATE_USE_CPU", None)
        args = transformers.TrainingArguments(
            f"output-{autoresume.attach().dir.name}",
            num_train_epochs=EPOCHS,
            per_device_train_batch_size=2,
            gradient_accumulation_steps=2,
            learning_rate=0.05,
            save_strategy="no",
            use_cpu=True,
            report_to="none",
            disable_tqdm=True,
            remove_unused_columns=False,
            **options,
        )
        assert args.world_size == dist.get_world_size()
        data = [{"numbers": number} for number in EVERY]
        trainer = Noting(calm_net(), args, train_dataset=data, callbacks=[Rates()])
        trainer.remove_callback(transformers.PrinterCallback)
        trainer.train(resume_from_checkpoint=autoresume.transformers.resume(trainer))
        assert args.gradient_accumulation_steps == 2
        outcome.weights = numbers(trainer.model)

    return train


def assert_resizes(train, *attempts, **options):
    unbroken, resumed = run("unbroken", train, 2), run("resumed", train, *attempts, **options)
    assert_same(resumed, unbroken)
    assert resumed.epochs == [EVERY] * EPOCHS
    assert set(resumed.totals) - {None} == {12}
    return resumed


def case_lightning_on_two_then_four_then_one():
    outcome = assert_resizes(fit(), (2, 2), (4, 1), (4, 5), (1, 2), 2)
    assert outcome.lines[0] == (
        "autoresume: the number of ranks changed from 2 to 4 at step 2; each update has 8 samples, "
        f"with accumulate_grad_batches=1; epoch 0 goes on after 16 of its samples; {PADDING}"
    )
    assert len(outcome.lines) == 3


def case_lightning_changes_between_epochs():
    assert_resizes(fit(), (2, 6), 1)


def case_lightning_on_ranks_that_do_not_divide_the_batch():
    outcome = run("run", fit(), (2, 2), (3, 7), 4)
    repeated = Counter(outcome.epochs[0]) - Counter(EVERY)
    assert (sorted(set(outcome.epochs[0])), repeated.total()) == (EVERY, 4)
    assert outcome.lines[0] == (
        "autoresume: the number of ranks changed from 2 to 3 at step 2; each update has 6 samples, "
        "with accumulate_grad_batches=1, and not 8, since that is no multiple of the 6 in one "
        "batch of all ranks; epoch 0 goes on after 16 of its samples, and repeats 4 of them; an "
        f"epoch has 8 steps and not 6, which shifts a schedule by steps; {PADDING}"
    )
    assert len(outcome.updates[-1]) == 8


def case_lightning_with_a_batch_size_that_follows_the_ranks():
    train = fit(lambda: DataLoader(Numbers(size=SAMPLES), 4 // dist.get_world_size(), True))
    assert_resizes(train, (2, 2), (4, 2), 1)


def case_lightning_with_an_accumulation_of_the_scripts_own():
    def callbacks():
        return [pl.callbacks.GradientAccumulationScheduler({0: 2})]

    outcome = run("run", fit(callbacks=callbacks, accumulate_grad_batches=1), (2, 2), 1)
    assert outcome.epochs == [EVERY] * EPOCHS
    assert len(outcome.updates[2]) == 4
    assert "4 samples, with accumulate_grad_batches=2, and not 8, since the script" in outcome.log


def case_lightning_with_a_stream():
    outcome = run("run", fit(lambda: DataLoader(Stream(), 2), max_steps=6), (2, 2), 1)
    assert "as batch 5, but its data is shared out anew, so it repeats and skips" in outcome.log


def case_the_trainer_on_two_then_four_then_one():
    outcome = assert_resizes(hugging_face(), (2, 2), (4, 1), (4, 5), (1, 2), 2)
    assert outcome.lines[0] == (
        "autoresume: the number of ranks changed from 2 to 4 at step 2; each update has 8 samples, "
        f"with gradient_accumulation_steps=1; the epoch goes on at its place; {PADDING}"
    )
    assert len(outcome.lines) == 3


def case_the_trainer_with_a_checkpoint_of_release_0_2():
    assert_resizes(hugging_face(), (2, 7), 4, between=Path("resumed/latest/batching.json").unlink)


def case_the_trainer_on_ranks_that_do_not_divide_the_batch():
    unbroken, outcome = run("unbroken", hugging_face(), 2), run("run", hugging_face(), (2, 3), 3)
    assert outcome.rates == unbroken.rates
    assert (Counter(outcome.epochs[0]) - Counter(EVERY)).total() == 6
    assert outcome.lines[0] == (
        "autoresume: the number of ranks changed from 2 to 3 at step 3; each update has 6 samples, "
        "with gradient_accumulation_steps=1, and not 8, since that is no multiple of the 6 in one "
        "batch of all ranks; the Trainer finds its place from the step, and repeats about 6 "
        f"samples; it still ends at step 12, and so not after 2 epochs; {PADDING}"
    )


def case_the_trainer_does_not_end_early_with_a_larger_batch():
    outcome = run("run", hugging_face(), (1, 13), (4, 1), 4)
    assert len(outcome.updates) == 24
    assert "skips about 52 samples; it still ends at step 24" in outcome.log


def case_the_trainer_with_ignore_data_skip():
    outcome = run("run", hugging_face(ignore_data_skip=True), (2, 2), 1)
    assert "with ignore_data_skip, the epoch's data starts again" in outcome.log
