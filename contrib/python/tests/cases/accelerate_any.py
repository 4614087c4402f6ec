"""autoresume.accelerate, on any number of ranks."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from unittest.mock import patch

import autoresume
import pytest
import torch
from accelerate import Accelerator
from accelerate.state import AcceleratorState, GradientState
from accelerate.utils import DataLoaderConfiguration, ProjectConfiguration
from autoresume._devices import to_our_devices
from autoresume.accelerate import Loop
from harness import RANK, RANKS, assert_exact, attempt, below, numbers, said
from torch.utils.data import DataLoader
from torchdata.stateful_dataloader import StatefulDataLoader
from toys import (
    DEVICE,
    EPOCHS,
    SAMPLES,
    WORKERS,
    Average,
    Eager,
    Numbers,
    OwnDraws,
    SeekingStream,
    Stream,
    Wrapper,
    loss_of,
    make_net,
    own_generator,
)

# The first prepare() would import it, which draws a random number in one attempt alone.
with suppress(ImportError):
    import datasets  # noqa: F401

SIZE = 4 // RANKS  # five batches an epoch, so the last update gathers only one


def new_accelerator(project=None, **data):
    AcceleratorState._reset_state(reset_partial_state=True)
    GradientState._reset_state()
    accelerator = Accelerator(
        cpu=DEVICE == "cpu",
        gradient_accumulation_steps=2,
        dataloader_config=DataLoaderConfiguration(**data),
        project_config=project,
    )
    assert accelerator.num_processes == RANKS
    return accelerator


def trainer(make_loader, stop_at_last_batch=False, **data):
    def train(log):
        accelerator, model = new_accelerator(**data), make_net()
        optimizer = torch.optim.AdamW(model.parameters(), lr=0.05)
        scheduler = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.9)
        parts = accelerator.prepare(model, optimizer, scheduler, make_loader())
        model, optimizer, scheduler, loader = parts
        loop = Loop(accelerator, loader)
        for epoch in range(loop.epoch, EPOCHS):
            for batch in loop.batches():
                with accelerator.accumulate(model):
                    accelerator.backward(loss_of(model, batch))
                    optimizer.step()
                    scheduler.step()
                    optimizer.zero_grad()
                loop.step_done()
                log.append((epoch, loop.batch, loop.step, batch.tolist()))
                last = accelerator.gradient_state.end_of_dataloader
                if stop_at_last_batch and last and loop.run.dir.name != "unbroken":
                    loop.save()
                    raise SystemExit(0)
            log.append(torch.rand(1).item())
        assert loop.step == 3 * EPOCHS
        return numbers(model)

    return train


def shuffled(kind=DataLoader, **options):
    return lambda: kind(Numbers(), SIZE, shuffle=True, **options)


def case_shuffled():
    with said() as lines:
        assert_exact(trainer(shuffled()))
    assert all("if the data set draws random numbers" in line for line in lines)


def case_persistent_workers():
    assert_exact(trainer(shuffled(num_workers=1, persistent_workers=True)))


def case_a_generator_of_the_loaders_own():
    assert_exact(trainer(lambda: shuffled(generator=own_generator())()))


def case_a_sampler_with_generators_of_its_own():
    assert_exact(trainer(lambda: DataLoader(Numbers(), SIZE, sampler=Wrapper(OwnDraws()))))


def case_a_batch_sampler_that_shuffles_as_it_is_asked():
    for number, workers in enumerate(WORKERS):
        with below(str(number)):
            make = partial(DataLoader, Numbers(), batch_sampler=Eager(SIZE), **workers)
            assert_exact(trainer(make), strides=[2])


def case_a_loader_that_does_not_batch():
    batches = list(torch.arange(float(SAMPLES)).reshape(5 * RANKS, -1))
    make = partial(DataLoader, batches, None, shuffle=True)
    assert_exact(trainer(make, dispatch_batches=RANKS > 1))  # Accelerate cannot shard it


def case_a_stateful_validation_loader():
    def train(log):
        accelerator, model = new_accelerator(use_stateful_dataloader=True), make_net()
        optimizer = torch.optim.AdamW(model.parameters(), lr=0.05)
        parts = accelerator.prepare(model, optimizer, shuffled()(), DataLoader(Numbers(), SIZE))
        model, optimizer, loader, validation = parts
        loop = Loop(accelerator, loader)
        for _ in range(loop.epoch, EPOCHS):
            for batch in loop.batches():
                with accelerator.accumulate(model):
                    accelerator.backward(loss_of(model, batch))
                    optimizer.step()
                    optimizer.zero_grad()
                loop.step_done()
            log.append([batch.tolist() for batch in validation])
        return numbers(model)

    assert_exact(train)


def case_the_seedable_sampler():
    assert_exact(trainer(shuffled(), use_seedable_sampler=True))


def case_a_stateful_loader():
    assert_exact(trainer(shuffled(), use_stateful_dataloader=True))


def case_torchdatas_own_loader():
    assert_exact(trainer(shuffled(StatefulDataLoader, num_workers=1)), strides=[4])


def case_batches_dispatched_by_rank_0():
    assert_exact(trainer(shuffled(), dispatch_batches=True))


def case_a_stream_is_read_again_and_the_user_is_told():
    with said() as lines:
        assert_exact(trainer(lambda: DataLoader(Stream(), SIZE)))
    if RANK == 0:
        assert "cannot seek, so it reads 2 batches again" in lines[1]


def case_a_stream_with_state():
    stream = SeekingStream if RANKS == 1 else Stream  # Accelerate's shard hides the state
    data = {"use_stateful_dataloader": True, "dispatch_batches": RANKS == 1}
    assert_exact(trainer(lambda: DataLoader(stream(), SIZE), **data))


def case_unasked_saves_at_the_last_batch():
    assert_exact(trainer(shuffled(), stop_at_last_batch=True), strides=[None])


def case_unasked_saves_at_the_last_batch_of_a_stream():
    def make():
        return DataLoader(SeekingStream() if RANKS == 1 else Stream(), SIZE)

    data = {"use_stateful_dataloader": True, "dispatch_batches": False}
    train = trainer(make, stop_at_last_batch=True, **data)
    assert_exact(train, strides=[None])


def case_unasked_saves_after_a_break_inside_an_accumulation():
    def train(log):
        accelerator, model = new_accelerator(), make_net()
        optimizer = torch.optim.AdamW(model.parameters(), lr=0.05)
        model, optimizer, loader = accelerator.prepare(model, optimizer, shuffled()())
        loop = Loop(accelerator, loader)
        for _ in range(loop.epoch, EPOCHS):
            for batch in loop.batches():
                with accelerator.accumulate(model):
                    accelerator.backward(loss_of(model, batch))
                    optimizer.step()
                    optimizer.zero_grad()
                loop.step_done()
                log.append(batch.tolist())
                if loop.batch == 3:
                    break
            loop.end_epoch()
            if loop.run.dir.name != "unbroken":
                loop.save()
                raise SystemExit(0)
        return numbers(model)

    assert_exact(train, strides=[None])


def case_an_optimizer_keeps_the_tensors_that_a_captured_graph_would_use():
    for rate in (0.5, 0.25):
        accelerator, model = new_accelerator(), make_net()
        optimizer = torch.optim.SGD(model.parameters(), torch.tensor(rate))
        _, optimizer = accelerator.prepare(model, optimizer)
        tensor = optimizer.param_groups[0]["lr"]
        with attempt("run"):
            Loop(accelerator).save()
        assert optimizer.param_groups[0]["lr"] is tensor
        assert tensor == 0.5


def case_a_registered_object_gets_its_tensors_on_the_kind_of_device_that_they_came_from():
    """Without a GPU, only the call that moves them can be seen."""
    for number in (2, 3):
        accelerator, average = new_accelerator(), Average()
        accelerator.prepare(make_net())
        accelerator.register_for_checkpointing(average)
        average.weights *= number
        watching = patch("autoresume.accelerate.to_our_devices", wraps=to_our_devices)
        with attempt("run"), watching as mover:
            Loop(accelerator).save()
    mover.assert_called_once()
    assert (average.weights.device.type, average.weights.tolist()) == (DEVICE, [2, 2])


def case_another_batch_size_starts_the_epoch_again():
    with pytest.raises(SystemExit), attempt("run", polls=1):
        trainer(shuffled(), use_stateful_dataloader=True)([])
    accelerator = new_accelerator(use_stateful_dataloader=True)
    loader = accelerator.prepare(DataLoader(Numbers(), 1))
    with attempt("run"):
        loop = Loop(accelerator, loader)
        assert (loop.step, len(list(loop.batches()))) == (1, SAMPLES // RANKS)


def case_automatic_naming_is_left_to_the_users_own_saves():
    project = ProjectConfiguration("project", automatic_checkpoint_naming=True, total_limit=1)
    accelerator = new_accelerator(project)
    accelerator.prepare(make_net())
    with attempt("run") as run:
        Loop(accelerator).save()
        assert (run.latest.path / "model.safetensors").exists()
    assert not Path("project/checkpoints").exists()
    assert (project.automatic_checkpoint_naming, project.iteration) == (True, 0)


def case_mistakes_are_named():
    accelerator = new_accelerator()
    with attempt("run"):
        with pytest.raises(TypeError, match="give the Accelerator first"):
            Loop(make_net())
        with pytest.raises(TypeError, match="has not prepared"):
            Loop(accelerator, shuffled()())
        loop = Loop(accelerator)
        with accelerator.accumulate():
            loop.step_done()
        with pytest.raises(autoresume.Error, match="would cut the accumulation"):
            loop.save()
