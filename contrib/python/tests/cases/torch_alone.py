"""autoresume.torch in one process."""

from functools import partial
from itertools import product

import autoresume
import pytest
import torch
from autoresume.torch import Loop
from harness import assert_exact, attempt, below, in_attempts, numbers, said
from torch import nn
from torch.utils.data import BatchSampler, DataLoader, RandomSampler, WeightedRandomSampler
from torchdata.stateful_dataloader import StatefulDataLoader
from torchdata.stateful_dataloader.sampler import StatefulDistributedSampler
from toys import (
    DEVICE,
    EPOCHS,
    SAMPLES,
    WORKERS,
    Eager,
    Numbers,
    OwnDraws,
    RestartingStream,
    SeekingStream,
    Stream,
    Wrapper,
    loss_of,
    make_net,
    own_generator,
    updates,
)


def trainer(make_loader, make_model=make_net, *, cap=None, stop_each_epoch=False, accumulate=2):
    """Logs every batch, and the end of every epoch."""

    def train(log):
        model, loader = make_model(), make_loader()
        optimizer = torch.optim.AdamW(model.parameters(), lr=0.05)
        scheduler = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.5)
        loop = Loop(model=model, optimizer=optimizer, scheduler=scheduler, ema=None, loader=loader)
        for epoch in range(loop.epoch, EPOCHS):
            getattr(loader.sampler, "set_epoch", int)(epoch)
            torch.rand(1)
            for batch in loop.batches():
                loss_of(model, batch).backward()
                if (len(log) - epoch + 1) % accumulate == 0:  # runs on across epochs
                    optimizer.step()
                    loop.step_done()
                    optimizer.zero_grad()
                log.append((epoch, loop.batch, loop.step, batch.tolist()))
                if loop.batch == cap:
                    break
            if stop_each_epoch:
                loop.end_epoch()
            scheduler.step()
            log.append(torch.rand(1).item())
            if stop_each_epoch and loop.run.dir.name != "unbroken":
                loop.save()
                raise SystemExit(0)
        return numbers(model)

    return train


def assert_loader_resumes(make_loader, **options):
    assert_exact(trainer(make_loader, **options))


def shuffled(size=4, **options):
    return lambda: StatefulDataLoader(Numbers(), size, shuffle=True, **options)


def case_shuffled_with_random_augmentation():
    with said() as lines:
        assert_loader_resumes(lambda: StatefulDataLoader(Numbers(noisy=True), 3, shuffle=True))
    assert lines
    assert all("random numbers were drawn before batches()" in line for line in lines)


def case_nothing_is_said_of_an_exact_resume():
    def train(log):
        loop = Loop(loader=shuffled()())
        for _ in range(loop.epoch, EPOCHS):
            for batch in loop.batches():
                log.append(batch.tolist())
                loop.step_done()

    with said() as lines:
        assert_exact(train)
    assert not lines


def case_a_sampler_with_generators_of_its_own():
    assert_loader_resumes(lambda: StatefulDataLoader(Numbers(), 4, sampler=Wrapper(OwnDraws())))


def case_workers():
    with said() as lines:
        assert_loader_resumes(shuffled(num_workers=2))
    assert "after 2 batches of epoch 0; if the data set draws random numbers" in lines[0]


def case_persistent_workers():
    assert_loader_resumes(shuffled(num_workers=1, persistent_workers=True))


def case_a_generator_of_the_loaders_own():
    assert_loader_resumes(lambda: shuffled(generator=own_generator())())


def case_samplers_that_shuffle_as_they_are_asked():
    orders = [{"batch_size": 4, "sampler": Eager()}, {"batch_sampler": Eager(4)}]
    for number, (order, workers) in enumerate(product(orders, WORKERS)):
        with below(str(number)):
            make = partial(StatefulDataLoader, Numbers(), **order, **workers)
            assert_exact(trainer(make), strides=[2])


def case_a_sampler_without_state():
    def make():
        sampler = WeightedRandomSampler(range(1, SAMPLES + 1), SAMPLES)
        return StatefulDataLoader(Numbers(), 4, sampler=sampler)

    assert_loader_resumes(make)


def case_a_sampler_without_state_and_persistent_workers():
    options = {"sampler": RandomSampler(Numbers()), "num_workers": 1, "persistent_workers": True}
    assert_loader_resumes(lambda: StatefulDataLoader(Numbers(), 4, **options))


def case_a_batch_sampler_without_state():
    order = BatchSampler(RandomSampler(Numbers()), 3, drop_last=False)
    assert_loader_resumes(lambda: StatefulDataLoader(Numbers(), batch_sampler=order))


def case_torchdatas_distributed_sampler():
    def make():
        return StatefulDataLoader(Numbers(), 2, sampler=StatefulDistributedSampler(Numbers(), 2, 1))

    assert_loader_resumes(make)


def case_a_stream():
    assert_loader_resumes(lambda: StatefulDataLoader(Stream(), 4))


def case_a_stream_with_state():
    assert_loader_resumes(lambda: StatefulDataLoader(SeekingStream(), 3))


def case_a_stream_with_state_in_workers():
    options = {"num_workers": 2, "persistent_workers": True}
    assert_loader_resumes(lambda: StatefulDataLoader(RestartingStream(), 4, **options))


def case_a_worker_that_torchdata_starts_again_is_reported():
    train = trainer(lambda: StatefulDataLoader(SeekingStream(), 4, num_workers=2), accumulate=1)
    with said() as lines:
        for polls in (5, 1):
            with pytest.raises(SystemExit), attempt("run", polls):
                train([])
    assert "had reached the end of its data" in lines[-1]


def case_epochs_of_one_batch():
    assert_exact(trainer(shuffled(SAMPLES), accumulate=1), strides=[1])


def case_epochs_that_are_left_early():
    assert_loader_resumes(shuffled(2), cap=4)


def case_unasked_saves_between_epochs():
    assert_exact(trainer(shuffled(5), stop_each_epoch=True), strides=[None])


def case_unasked_saves_between_epochs_inside_an_accumulation():
    assert_exact(trainer(shuffled(), stop_each_epoch=True), strides=[None])


def case_unasked_saves_after_a_break_that_ends_the_epoch():
    assert_exact(trainer(shuffled(2), cap=4, stop_each_epoch=True), strides=[None])


def case_a_limit_in_steps_holds_after_the_last_save_and_can_be_raised():
    def train(folder, *limits):
        log = []
        for limit in limits:
            with attempt(folder):
                loop = Loop(loader=shuffled(generator=torch.Generator().manual_seed(1))())
                while loop.step < limit:
                    for batch in loop.batches():
                        log.append(batch.tolist())
                        loop.step_done()
                        if loop.step == limit:
                            break
                loop.save()
        return log

    with said() as lines:
        assert train("raised", 7, 7, 12) == train("unbroken", 12)
    assert "step 7 was saved after a break, and epoch 1 goes on after 2 batches" in lines[0]


def case_a_scaler_that_skips_updates():
    def train(log):
        model, scaler = make_net(), torch.amp.GradScaler(DEVICE, 2.0**127, growth_interval=2)
        optimizer = torch.optim.Adam(model.parameters())
        loop = Loop(model=model, optimizer=optimizer, scaler=scaler, loader=shuffled()())
        for _ in range(loop.epoch, EPOCHS):
            for batch in loop.batches():
                scaler.scale(8 * loss_of(model, batch)).backward()
                scaler.step(optimizer)
                scaler.update()
                optimizer.zero_grad()
                loop.step_done()
                log.append(scaler.get_scale())
        assert 0 < optimizer.state[model[0].bias]["step"] < loop.step
        return numbers(model)

    assert_exact(train, strides=[1])


def case_unasked_saves_between_epochs_of_a_stream():
    train = trainer(lambda: StatefulDataLoader(SeekingStream(), 6), stop_each_epoch=True)
    assert_exact(train, strides=[None])


def case_a_stream_that_was_saved_at_its_end_skips_no_epoch():
    train = trainer(lambda: StatefulDataLoader(RestartingStream(), 6), stop_each_epoch=True)
    assert_exact(train, strides=[None])


def case_a_resumed_epoch_is_never_empty():
    def train(log):
        loop = Loop(loader=shuffled()())
        for _ in range(loop.epoch, EPOCHS):
            assert [loop.step_done() for _ in loop.batches()]
        return loop.step

    steps, _, attempts = in_attempts("run", train, 1)
    assert (steps, attempts) == (15, 15)


def case_a_loop_that_ends_at_a_step_does_not_pass_it():
    def train(log):
        loop = Loop(loader=shuffled(1)())
        for batch in loop.batches():
            loop.step_done()
            log.append(batch.item())
            if loop.step >= 6:
                return loop.step
        return None

    assert_exact(train, strides=(1, 3))


def case_without_a_loader():
    def train(log):
        model = make_net()
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
        loop = Loop(model=model, optimizer=optimizer)
        for step in updates(loop, optimizer, lambda: loss_of(model, torch.randn(4))):
            log.append(step)
        return numbers(model)

    assert_exact(train)


def case_a_save_right_after_a_resume_keeps_the_place():
    def train(log):
        loop = Loop(loader=shuffled()())
        loop.save()
        for batch in loop.batches():
            loop.step_done()
            log.append(batch.tolist())

    assert_exact(train, strides=[2])


def case_another_batch_size_or_number_of_workers_starts_the_epoch_again():
    changes = {
        "batches in an epoch changed from 5 to 10": shuffled(2),
        "loader workers changed from 0 to 1": shuffled(num_workers=1),
    }
    with pytest.raises(SystemExit), attempt("run", polls=3):
        trainer(shuffled())([])
    for change, make in changes.items():
        with said() as lines, attempt("run"):
            loop = Loop(loader=make())
            assert (loop.step, loop.epoch) == (3, 1)
            assert sorted(torch.cat(list(loop.batches())).tolist()) == list(range(SAMPLES))
        assert "also holds model, optimizer, scheduler" in lines[0]
        assert change in lines[1]
        assert "epoch 1 starts again after 1 of its batches" in lines[1]


def case_a_save_in_the_middle_of_an_accumulation_is_refused():
    with attempt("run") as run:
        loop = Loop(loader=shuffled()())
        refused = pytest.raises(autoresume.Error, match="would cut the accumulation")
        try:
            for _ in loop.batches():
                with refused:
                    loop.save()
                raise KeyboardInterrupt
        except KeyboardInterrupt:
            with refused:
                loop.save()
        assert run.latest is None


def case_epochs_keep_the_total():
    def totals(folder, make_loader, cap=None):
        seen = []
        with attempt(folder) as run:
            loop = Loop(loader=make_loader())
            for _ in loop.epochs(EPOCHS):
                for _ in loop.batches():
                    if loop.batch % 2 == 0 or loop.batch == 5:
                        loop.step_done()
                        seen.append(run.total)
                    if loop.batch == cap:
                        break
                loop.end_epoch()
        return seen

    assert totals("whole", shuffled()) == [9] * 9
    assert totals("capped", shuffled(), cap=4) == [9, 9, 6, 6, 6, 6]
    assert totals("stream", lambda: StatefulDataLoader(Stream(), 4)) == [None] * 3 + [9] * 6


def case_mistakes_are_named():
    model = make_net()
    with attempt("run"):
        with pytest.raises(TypeError, match=r"is a DataLoader.*use torchdata"):
            Loop(loader=DataLoader(Numbers()))
        with pytest.raises(TypeError, match="best is a float, which has no state_dict"):
            Loop(best=0.5)
        with pytest.raises(ValueError, match="adam updates parameters that are in none"):
            Loop(head=model[0], adam=torch.optim.Adam(model.parameters()))
        with pytest.raises(autoresume.Error, match="needs a loader"):
            Loop().batches()
        with pytest.raises(autoresume.Error, match="would never save"):
            Loop(loader=shuffled()()).step_done()


def case_a_checkpoint_that_does_not_fit_is_refused():
    with attempt("run") as run:
        Loop(model=make_net()).save()
        with pytest.raises(autoresume.Error, match="holds model, but not net"):
            Loop(net=make_net())
        with pytest.raises(autoresume.Error, match="cannot load model from"):
            Loop(model=nn.Linear(1, 1))
        with run.checkpoint(1) as folder:
            (folder / "weights").write_text("another program's")
        with pytest.raises(autoresume.Error, match="no Loop has saved it"):
            Loop(model=make_net())
