"""autoresume.accelerate, where each attempt has another number of ranks."""

from contextlib import nullcontext, suppress
from functools import partial

import pytest
import torch
import torch.distributed as dist
from accelerate import Accelerator
from accelerate.state import AcceleratorState, GradientState
from accelerate.utils import DataLoaderConfiguration
from autoresume.accelerate import Loop
from harness import numbers
from regroup import as_release_0_2, assert_same, run
from torch.optim.lr_scheduler import LambdaLR, OneCycleLR
from torch.utils.data import DataLoader
from torchdata.stateful_dataloader import StatefulDataLoader
from toys import Eager, Numbers, Stream, calm_loss, calm_net

# The first prepare() would import it, which draws a random number in one attempt alone.
with suppress(ImportError):
    import datasets  # noqa: F401

SAMPLES, EPOCHS = 49, 3
EVERY = list(range(SAMPLES))
CHANGES = (2, 2), (4, 2), (3, 2), (4, 2), 1  # three in the first epoch, the last at its ragged end


def shuffled(size=2, samples=SAMPLES, kind=DataLoader, **options):
    return kind(Numbers(size=samples), size, shuffle=True, **options)


def one_cycle(optimizer):
    return OneCycleLR(optimizer, 0.05, total_steps=100)


def trainer(make_loader=shuffled, schedule=one_cycle, accumulation=2, style=None, **data):
    global_batch = data.pop("global_batch", None)

    def train(outcome):
        AcceleratorState._reset_state(reset_partial_state=True)
        GradientState._reset_state()
        accelerator = Accelerator(
            cpu=True,
            gradient_accumulation_steps=accumulation,
            dataloader_config=DataLoaderConfiguration(**data),
        )
        assert accelerator.num_processes == dist.get_world_size()
        model = calm_net()
        optimizer = torch.optim.Adam(model.parameters(), lr=0.05)
        parts = accelerator.prepare(model, optimizer, schedule(optimizer), make_loader())
        model, optimizer, scheduler, loader = parts
        loop = Loop(accelerator, loader, global_batch=global_batch)
        for epoch in loop.epochs(EPOCHS):
            for batch in loop.batches():
                with nullcontext() if style == "bare" else accelerator.accumulate(model):
                    if style == "clears first":
                        optimizer.zero_grad()
                    accelerator.backward(calm_loss(model, batch))
                    optimizer.step()
                    scheduler.step()
                    if style != "clears first":
                        optimizer.zero_grad()
                if not loop.is_filler:
                    outcome.fed.append((epoch, loop.step, batch.tolist()))
                if accelerator.sync_gradients:
                    outcome.rates.append(scheduler.get_last_lr()[0])
                loop.step_done()
                outcome.totals.append(loop.run.total)
        outcome.weights = numbers(model)

    return train


def assert_resizes(train, *attempts):
    """The unbroken run has the first attempt's ranks, and Accelerate's own loader."""
    unbroken, resumed = run("unbroken", train, attempts[0][0]), run("resumed", train, *attempts)
    assert_same(resumed, unbroken)
    assert "another learning-rate schedule" not in resumed.log
    return resumed


def case_two_then_four_then_one():
    outcome = assert_resizes(trainer(), (2, 3), (4, 6), 1)
    assert [sorted(set(one)) for one in outcome.epochs] == [EVERY] * EPOCHS
    assert set(outcome.totals) == {len(outcome.updates)} == {21}
    assert (
        "the number of ranks changed from 4 to 1 at step 9; epoch 1 goes on after 16 of its "
        "samples; each update has 8 samples, with an accumulation of 4 on 1 rank"
    ) in outcome.log


def case_several_changes_in_an_epoch_and_ranks_that_do_not_divide_the_batch():
    assert_resizes(trainer(), *CHANGES)


def case_the_same_ranks_again_and_changes_between_epochs():
    assert_resizes(trainer(), (2, 7), (1, 2), (1, 5), (3, 1), (3, 2), 2)


def case_a_run_that_began_on_one_rank():
    outcome = assert_resizes(trainer(accumulation=4), (1, 3), (4, 6), 2)
    assert outcome.epochs == [EVERY] * EPOCHS


def case_the_seedable_sampler():
    assert_resizes(trainer(use_seedable_sampler=True, data_seed=5), (2, 9), (4, 3), 1)


def case_a_stateful_loader_that_drops_its_last_batch():
    train = trainer(partial(shuffled, samples=51, drop_last=True), use_stateful_dataloader=True)
    assert_resizes(train, (2, 2), (3, 6), (3, 1), 1)


def case_persistent_workers_and_a_generator_of_the_loaders_own():
    def make():
        generator = torch.Generator().manual_seed(1)
        return shuffled(generator=generator, num_workers=1, persistent_workers=True)

    assert_resizes(trainer(make), (2, 9), (1, 2), 2)


def case_torchdatas_own_loader_with_a_worker():
    make = partial(shuffled, kind=StatefulDataLoader, num_workers=1)
    assert_resizes(trainer(make), (1, 3), 2)


def case_a_batch_sampler_of_the_users_own():
    assert_resizes(
        trainer(lambda: DataLoader(Numbers(), batch_sampler=Eager(2))), (1, 2), (3, 4), 2
    )


def case_a_batch_size_that_follows_the_ranks():
    train = trainer(lambda: shuffled(8 // dist.get_world_size()), accumulation=1)
    assert_resizes(train, (2, 3), (4, 5), 1)


def case_a_schedule_that_the_script_stretches_by_the_ranks():
    def linear(optimizer):
        steps = 30 * dist.get_world_size()
        return LambdaLR(optimizer, lambda step: max(0, 1 - step / steps))

    assert_resizes(trainer(schedule=linear), *CHANGES)


def case_a_schedule_that_it_does_not():
    assert_resizes(trainer(schedule=partial(LambdaLR, lr_lambda=lambda step: 0.97**step)), *CHANGES)


def case_a_schedule_that_fits_neither_way_is_reported():
    def odd(optimizer):
        return LambdaLR(optimizer, lambda step: 1 / (1 + step * dist.get_world_size()))

    assert "another learning-rate schedule" in run("run", trainer(schedule=odd), (2, 1), 1).log


def case_a_script_that_never_accumulated_and_clears_before_its_backward_pass():
    assert_resizes(trainer(accumulation=1, style="clears first"), (4, 2), (1, 2), 3)


def case_a_global_batch_does_not_depend_on_the_first_ranks():
    train = trainer(global_batch=8, schedule=partial(LambdaLR, lr_lambda=lambda _: 1), style="bare")
    resumed = run("resumed", train, (3, 3), (4, 6), 1)
    assert_same(resumed, run("unbroken", train, 2))
    assert resumed.epochs == [EVERY] * EPOCHS


def case_a_script_without_accumulate_keeps_its_place_and_is_told():
    train = trainer(partial(shuffled, samples=48), accumulation=1, style="bare")
    outcome = run("run", train, (2, 2), (4, 2), (4, 1), 1)
    assert outcome.epochs == [list(range(48))] * EPOCHS
    assert "global batch is now 2 times as large" in outcome.log
    assert "does not train each batch inside accelerator.accumulate()" in outcome.log


def case_split_batches():
    outcome = assert_resizes(
        trainer(partial(shuffled, 4, 48), split_batches=True), (2, 2), (4, 6), 1
    )
    assert "global batch" not in outcome.log


def case_a_dispatched_stream():
    train = trainer(lambda: DataLoader(Stream(), 1))
    outcome = assert_resizes(train, (2, 2), (4, 1), (4, 1), (1, 3), 2)
    assert "goes on after 8 of its samples; each update has 4 samples" in outcome.log


def case_a_dispatched_stream_on_ranks_that_do_not_divide_the_batch():
    outcome = run("run", trainer(lambda: DataLoader(Stream(), 1)), (2, 2), 3)
    assert outcome.epochs[0][:12] == [0, 0, 1, 2, 3, 4, 5, 6, 6, 7, 7, 8]  # Accelerate pads with 0
    assert "goes on after 8 of its samples, and repeats 2 of them" in outcome.log
    assert "each update has 3 samples, with an accumulation of 1, and not 4" in outcome.log


def case_a_checkpoint_of_release_0_2():
    train = trainer(partial(shuffled, samples=48))
    outcome = run("old", train, (2, 1), (2, 1), 4, between=partial(as_release_0_2, "old"))
    assert outcome.epochs == [list(range(48))] * EPOCHS
    assert "an earlier release saved the checkpoint without its accumulation" in outcome.log


def case_the_user_may_still_change_the_accumulation():
    def train(outcome):
        stages.append(None)
        trainer(accumulation=2 if len(stages) < 3 else 1)(outcome)

    stages = []
    outcome = run("run", train, (2, 1), (1, 1), 1)
    assert [len(one) for one in outcome.updates[:4]] == [8, 8, 2, 2]
    assert sorted(set(outcome.epochs[0])) == EVERY


def case_a_global_batch_that_cannot_be_kept_is_refused():
    def train(outcome):
        with pytest.raises(ValueError, match="since an IterableDataset has no indices"):
            trainer(lambda: DataLoader(Stream(), 1), global_batch=4)(outcome)
        with pytest.raises(ValueError, match="since split_batches is on"):
            trainer(global_batch=4, split_batches=True)(outcome)

    run("run", train, 1)
