"""Trainings of a small GPT-2 with the Hugging Face Trainer, which can be cut short."""

import gc

import torch
from transformers import (
    GPT2Config,
    GPT2LMHeadModel,
    PrinterCallback,
    Trainer,
    TrainerCallback,
    TrainingArguments,
    set_seed,
)

gc.freeze()  # each train() collects garbage, and would walk through all that has been imported


class Crash(Exception):
    pass


def texts(count):
    tokens = torch.randint(32, (count, 8), generator=torch.Generator().manual_seed(count))
    return [{"input_ids": row, "labels": row} for row in tokens]


class Stream(torch.utils.data.IterableDataset):
    def __iter__(self):
        return iter(texts(40))


def make_trainer(output, events, *, steps=None, callbacks=list, data=None, **options):
    """It notes its batches and evaluations in `events`, and crashes after `steps`."""

    class Witness(TrainerCallback):
        def on_train_begin(self, args, state, control, **kwargs):
            self.first = state.global_step

        def on_evaluate(self, args, state, control, metrics, **kwargs):
            events.append(("evaluated", state.global_step, metrics["eval_loss"]))

    class Noting(Trainer):
        def training_step(self, model, inputs, *args):
            if steps and self.state.global_step >= witness.first + steps:
                raise Crash
            events.append((self.state.global_step, inputs["input_ids"].tolist()))
            return super().training_step(model, inputs, *args)

    set_seed(1)
    size = {"vocab_size": 32, "n_positions": 8, "n_embd": 8, "n_layer": 1, "n_head": 2}
    model = GPT2LMHeadModel(GPT2Config(**size, bos_token_id=0, eos_token_id=0))
    model.to(getattr(torch, options.pop("dtype", "float32")))
    defaults = {
        "num_train_epochs": 2,
        "per_device_train_batch_size": 2,
        "gradient_accumulation_steps": 2,
        "learning_rate": 0.01,
        "save_strategy": "no",
        "use_cpu": "ddp_backend" in options or not torch.cuda.is_available(),
    }
    args = TrainingArguments(str(output), report_to="none", disable_tqdm=True, **defaults | options)
    witness = Witness()
    trainer = Noting(
        model,
        args,
        train_dataset=data or texts(10 * args.world_size),
        eval_dataset=texts(4),
        callbacks=[witness, *callbacks()],
    )
    trainer.remove_callback(PrinterCallback)
    return trainer


def train(output, events, **options):
    """One attempt. Returns the trainer."""
    import autoresume.transformers

    trainer = make_trainer(output, events, **options)
    try:
        trainer.train(resume_from_checkpoint=autoresume.transformers.resume(trainer))
    finally:
        if trainer.is_in_train:  # a crashed process leaves the run
            autoresume.attach().detach()
    return trainer


def weights(trainer):
    return torch.nn.utils.parameters_to_vector(trainer.model.parameters()).tolist()


def assert_exact(root, **options):
    """Crashes after each step, and compares with a run that knows nothing of us."""
    unbroken, broken = [], []
    expected = make_trainer(root / "unbroken", unbroken, **options)
    expected.train()
    for attempt in range(expected.state.global_step):
        try:
            trainer = train(root / "broken", broken, steps=1, **options)
        except Crash:
            continue
        assert attempt == expected.state.global_step - 1
        assert broken == unbroken
        assert weights(trainer) == weights(expected)
        return trainer, expected
    raise AssertionError("the attempts make too little progress")
