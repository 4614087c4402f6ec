"""autoresume.torch, where each attempt has another number of ranks."""

import math
from collections import Counter
from functools import partial

import autoresume
import pytest
import torch
import torch.distributed as dist
from autoresume.torch import Loop
from harness import RANK, attempt, numbers
from regroup import as_release_0_2, assert_same, regroup, run
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.optim import ZeroRedundancyOptimizer
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DistributedSampler
from torchdata.stateful_dataloader import StatefulDataLoader
from torchdata.stateful_dataloader.sampler import StatefulDistributedSampler
from toys import Average, Numbers, Stream, calm_loss, calm_net

SAMPLES, EPOCHS = 51, 2  # six updates of 8, and one of a batch and a half
EVERY = list(range(SAMPLES))
CHANGES = (2, 2), (4, 2), (3, 2), (4, 2), 1  # three in the first epoch, the last at its ragged end


def sharded(net):
    return fully_shard(net, mesh=init_device_mesh("cpu", (dist.get_world_size(),)))


def distributed(size=2, samples=SAMPLES, kind=DistributedSampler, **options):
    data = Numbers(size=samples)
    return StatefulDataLoader(data, size, sampler=kind(data), **options)


def trainer(make_loader=distributed, wrap=DistributedDataParallel, adam=torch.optim.Adam):
    def train(outcome):
        model, loader = wrap(calm_net()), make_loader()
        optimizer = adam(model.parameters(), lr=0.05)
        scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: 1 - step / 20)
        objects = {"model": model, "optimizer": optimizer, "scheduler": scheduler}
        loop = Loop(**objects, loader=loader, global_batch=8)
        for epoch in loop.epochs(EPOCHS):
            loader.sampler.set_epoch(epoch)
            for batch in loop.batches():
                (calm_loss(model, batch) * loop.weight).backward()
                if not loop.is_filler:
                    outcome.fed.append((epoch, loop.step, batch.tolist()))
                if loop.update_due:
                    outcome.rates.append(optimizer.param_groups[0]["lr"])
                    optimizer.step()
                    optimizer.zero_grad()
                    scheduler.step()
                    loop.step_done()
                outcome.totals.append(loop.run.total)
        outcome.weights = numbers(model)

    return train


def by_hand(make_loader=distributed, accumulate=lambda: 2):
    """As scripts for release 0.2 are written."""

    def train(outcome):
        model, loader = DistributedDataParallel(calm_net()), make_loader()
        optimizer = torch.optim.Adam(model.parameters(), lr=0.05)
        loop, each = Loop(model=model, optimizer=optimizer, loader=loader), accumulate()
        for epoch in range(loop.epoch, EPOCHS):
            getattr(loader.sampler, "set_epoch", int)(epoch)
            for batch in loop.batches():
                (calm_loss(model, batch) / each).backward()
                outcome.fed.append((epoch, loop.step, batch.tolist()))
                if loop.batch % each == 0 or loop.batch == len(loader):
                    optimizer.step()
                    optimizer.zero_grad()
                    loop.step_done()
            assert all(one.grad is None for one in model.parameters())
        outcome.weights = numbers(model)

    return train


def assert_resizes(train, *attempts):
    unbroken, resumed = run("unbroken", train, 2), run("resumed", train, *attempts)
    assert_same(resumed, unbroken)
    return resumed


def case_two_then_four_then_one():
    outcome = assert_resizes(trainer(), (2, 3), (4, 6), 1)
    assert outcome.epochs == [EVERY] * EPOCHS
    assert [len(one) for one in outcome.updates] == ([8] * 6 + [3]) * EPOCHS
    assert set(outcome.totals) == {14}
    assert outcome.lines == [
        "autoresume: the number of ranks changed from 2 to 4 at step 3; epoch 0 goes on after 24 "
        "of its samples; each update has 8 samples, with an accumulation of 1 on 4 ranks",
        "autoresume: the number of ranks changed from 4 to 1 at step 9; epoch 1 goes on after 16 "
        "of its samples; each update has 8 samples, with an accumulation of 4 on 1 rank",
    ]


def case_the_updates_are_those_of_a_plain_loop_without_us():
    model, data = calm_net(), Numbers(size=SAMPLES)
    optimizer, sampler = torch.optim.Adam(model.parameters()), DistributedSampler(data, 1, 0)
    for epoch in range(EPOCHS):
        sampler.set_epoch(epoch)
        for step, update in enumerate(torch.tensor(list(sampler)).split(8), 7 * epoch):
            optimizer.param_groups[0]["lr"] = 0.05 * (1 - step / 20)
            (sum(calm_loss(model, batch) for batch in update.split(2)) / 4).backward()
            optimizer.step()
            optimizer.zero_grad()
    for ours, theirs in zip(run("run", trainer(), 3).weights, numbers(model), strict=True):
        torch.testing.assert_close(torch.tensor(ours), torch.tensor(theirs), rtol=0, atol=1e-6)


def case_several_changes_in_an_epoch_and_ranks_that_do_not_divide_the_batch():
    outcome = assert_resizes(trainer(), *CHANGES)
    assert "accumulation of 2 on 3 ranks; 2 of its 6 batches only fill up" in outcome.log


def case_the_same_ranks_again_and_a_change_between_epochs():
    assert_resizes(trainer(), (2, 1), (3, 1), (3, 5), (4, 1), 4)


def case_persistent_workers_and_torchdatas_sampler():
    options = {"kind": StatefulDistributedSampler, "num_workers": 1, "persistent_workers": True}
    assert_resizes(trainer(partial(distributed, **options)), (2, 3), (1, 5), 2)


def case_drop_last():
    outcome = assert_resizes(trainer(partial(distributed, drop_last=True)), *CHANGES)
    assert [len(set(one)) for one in outcome.epochs] == [50, 50]


def case_fully_sharded():
    assert_resizes(trainer(wrap=sharded), (2, 3), (4, 3), (3, 3), 1)


def case_zero_redundancy():
    zero = partial(ZeroRedundancyOptimizer, optimizer_class=torch.optim.Adam)
    assert_resizes(trainer(adam=zero), (2, 3), (4, 3), (1, 3), 3)


def case_one_process_without_a_group_hands_over_to_shards():
    def train(outcome):
        if dist.get_world_size() > 1:
            return trainer(wrap=sharded)(outcome)
        dist.destroy_process_group()
        alone = partial(distributed, kind=partial(DistributedSampler, num_replicas=1, rank=0))
        return trainer(alone, wrap=lambda net: net)(outcome)

    assert_resizes(train, (1, 3), (4, 3), (1, 3), 2)


def case_a_batch_size_that_follows_the_ranks():
    train = trainer(lambda: distributed(8 // dist.get_world_size(), 48))
    assert_resizes(train, (2, 3), (4, 2), 1)


def case_a_script_that_accumulates_by_hand_keeps_its_place_and_is_told():
    outcome = run("run", by_hand(), (2, 1), (4, 1), (4, 1), (1, 1), 3)
    for epoch in outcome.epochs:
        assert sorted(set(epoch)) == EVERY
        assert len(epoch) - SAMPLES < 3  # DistributedSampler's own padding
    assert "epoch 0 goes on after 8 of its samples" in outcome.lines[0]
    assert "the global batch is now 2 times as large" in outcome.lines[0]
    assert "give the Loop a global_batch" in outcome.lines[0]


def case_a_script_that_sets_its_own_accumulation_by_the_ranks():
    train = by_hand(partial(distributed, samples=48), lambda: 4 // dist.get_world_size())
    assert_resizes(train, (2, 2), (4, 3), (1, 3), 2)


def case_a_checkpoint_of_release_0_2():
    train = by_hand(partial(distributed, samples=48), lambda: 4 // dist.get_world_size())
    unbroken = run("unbroken", train, 2)
    resumed = run("old", train, (2, 2), (2, 1), 4, between=partial(as_release_0_2, "old"))
    assert_same(resumed, unbroken)


def case_a_run_can_take_up_a_global_batch():
    def train(outcome):
        (trainer_without_scheduler if outcome.fed or RANK > 1 else by_hand())(outcome)

    def trainer_without_scheduler(outcome):
        loader = distributed()
        loop = Loop(loader=loader, global_batch=8)
        outcome.fed += [(0, 0, one.tolist()) for one in loop.batches() if not loop.is_filler]

    assert run("run", train, (2, 2), 3).epochs == [EVERY]


def case_a_loader_that_cannot_be_shared_out_repeats_and_says_so():
    def train(outcome):
        loop = Loop(loader=StatefulDataLoader(Stream(), 4))
        for batch in loop.batches():
            outcome.fed.append((0, loop.step, batch.tolist() if RANK == 0 else []))
            loop.step_done()

    outcome = run("run", train, (2, 2), 3)
    assert Counter(outcome.epochs[0]) == Counter([*range(8), *range(20)])
    assert (
        "epoch 0 starts again and repeats 2 batches of each earlier rank, since an IterableDataset "
        "has no indices"
    ) in outcome.log


def case_other_data_starts_the_epoch_again():
    train = trainer(lambda: distributed(samples=20 * dist.get_world_size()))
    outcome = run("run", train, (2, 2), 1)
    assert "starts again" in outcome.log
    assert "since the data's length changed from 40 to 20" in outcome.log
    assert outcome.epochs[1] == list(range(20))


def case_a_schedule_that_was_built_from_the_loaders_length_is_reported():
    def train(outcome):
        loader, optimizer = distributed(), torch.optim.SGD(calm_net().parameters())
        length = len(loader)
        cosine = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: math.cos(step / length))
        loop = Loop(scheduler=cosine, loader=loader)
        for _ in loop.batches():
            loop.step_done()

    assert "built another learning-rate schedule" in run("run", train, (2, 1), 4).log


def case_random_numbers_neither_replay_nor_become_alike():
    def train(outcome):
        torch.manual_seed(RANK // 2)
        loop = Loop()
        while loop.step < 4:
            outcome.fed.append((RANK, loop.step, [torch.rand(()).item()]))
            loop.step_done()

    first, second, third, fourth = run("run", train, (4, 1), (2, 1), (4, 1), 3).epochs
    assert first == second
    assert len({*first, *third, *fourth}) == len(first) + len(third) == 7


def case_an_object_that_differs_between_ranks_is_reported():
    def train(outcome):
        own, alike = Average(), Average()
        own.weights += RANK
        loop = Loop(own=own, alike=alike)
        loop.step_done()

    lines = run("run", train, (2, 1), 3).lines
    assert lines[0] == "autoresume: own differed between the 2 ranks, and all now get rank 0's"
    assert not any("alike" in line for line in lines)


def case_shards_in_another_object_are_refused():
    def train(outcome):
        average = Average()
        average.weights = sharded(nn.Linear(4, 4)).weight.detach()
        if dist.get_world_size() == 2:
            Loop(average=average).step_done()
        with pytest.raises(
            autoresume.Error, match=r"holds shards of 2 ranks.*make it an nn.Module"
        ):
            Loop(average=average)

    run("run", train, (2, 1), 4)


def case_mistakes_are_named():
    if regroup(1):
        with attempt("run"):
            name_mistakes()
    regroup(4)


def name_mistakes():
    with pytest.raises(ValueError, match=r"global_batch=7 is no multiple.*give 8"):
        Loop(loader=distributed(), global_batch=7)
    with pytest.raises(ValueError, match=r"global_batch=0 is no multiple.*give 2"):
        Loop(loader=distributed(), global_batch=0)
    with pytest.raises(TypeError, match="global_batch is a float"):
        Loop(loader=distributed(), global_batch=8.0)
    with pytest.raises(ValueError, match="RandomSampler is not PyTorch's DistributedSampler"):
        Loop(loader=StatefulDataLoader(Numbers(), shuffle=True), global_batch=8)
    with pytest.raises(ValueError, match="has no loader"):
        Loop(global_batch=8)
    with pytest.raises(autoresume.Error, match=r"weight needs Loop\(global_batch"):
        _ = Loop(loader=distributed()).weight
    loop = Loop(loader=distributed(), global_batch=4)
    for complaint, _ in zip(("only if loop.update_due", "by loop.weight"), loop.batches()):
        with pytest.raises(autoresume.Error, match=complaint):
            loop.step_done()
