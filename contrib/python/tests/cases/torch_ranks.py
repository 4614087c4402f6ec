"""autoresume.torch on two ranks."""

from contextlib import contextmanager

import autoresume
import pytest
import torch
import torch.distributed as dist
from autoresume.torch import Loop
from harness import RANK, assert_exact, attempt, numbers, said
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.optim import ZeroRedundancyOptimizer
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DistributedSampler
from torch_alone import trainer
from torchdata.stateful_dataloader import StatefulDataLoader
from toys import Numbers, loss_of, make_net


def loader():
    return StatefulDataLoader(Numbers(), 2, sampler=DistributedSampler(Numbers()))


def sharded(net=None):
    return fully_shard(net or make_net(), mesh=init_device_mesh("cpu", (2,)))


def case_ddp_with_buffers_that_differ_between_ranks():
    def make():
        return DistributedDataParallel(nn.Sequential(make_net(), nn.BatchNorm1d(2)))

    assert_exact(trainer(loader, make))


def case_fully_sharded():
    assert_exact(trainer(loader, sharded))


def case_sharded_gradients_of_an_accumulation_across_epochs():
    assert_exact(trainer(loader, sharded, stop_each_epoch=True), strides=[None])


def case_a_module_that_only_rank_0_has():
    for number in (1, 2):
        with attempt("run"):
            average = make_net() if RANK == 0 else None
            loop = Loop(average=average, model=DistributedDataParallel(make_net()))
            if number == 1:
                saved = average and numbers(average)
                loop.save()
    assert (average and numbers(average)) == saved


def case_sharded_optimizers_that_span_modules_or_start_late():
    def train(log):
        nets = {name: sharded() for name in ("one", "two", "three")}
        one, two, three = (list(net.parameters()) for net in nets.values())
        both = torch.optim.Adam([{"params": one}, {"params": two, "lr": 0.1}])
        late = torch.optim.Adam(three)
        loop = Loop(**nets, both=both, late=late, empty=nn.ReLU())
        while loop.step < 6:
            for net in list(nets.values())[: 1 + loop.step // 2]:
                loss_of(net, torch.randn(4)).backward()
            for optimizer in (both, late):
                optimizer.step()
                optimizer.zero_grad()
                optimizer.param_groups[0]["lr"] *= 0.9
            log.append(loop.step)
            loop.step_done()
        return [numbers(net) for net in nets.values()]

    assert_exact(train, strides=[1])


def case_optimizers_that_pytorch_cannot_load_from_shards():
    def train(log):
        words = DistributedDataParallel(nn.Embedding(5, 4, sparse=True))
        net = DistributedDataParallel(make_net())
        sparse = torch.optim.SparseAdam(words.parameters())
        zero = ZeroRedundancyOptimizer(net.parameters(), torch.optim.Adam, lr=0.1)
        loop = Loop(words=words, net=net, sparse=sparse, zero=zero)
        while loop.step < 4:
            loss_of(net, words(torch.randint(5, (1,)))[0]).backward()
            for optimizer in (sparse, zero):
                optimizer.step()
                optimizer.zero_grad()
            log.append(loop.step)
            loop.step_done()
        return numbers(words), numbers(net)

    assert_exact(train, strides=[1])


def case_each_rank_writes_its_shard_and_no_copy():
    with attempt("run") as run:
        Loop(model=sharded(nn.Linear(512, 512, bias=False))).save()
        sizes = sorted(path.stat().st_size for path in run.latest.path.rglob("*") if path.is_file())
    half = 512 * 512 * 4 // 2
    assert [size // half for size in sizes[-2:]] == [1, 1]
    assert sum(sizes) < 2.3 * half


def case_a_model_with_fewer_layers_is_refused():
    with attempt("run"):
        Loop(model=make_net()).save()
        with pytest.raises(autoresume.Error, match="cannot load model") as caught:
            Loop(model=make_net()[:1])
    assert "'3.bias'" in str(caught.value.__cause__)


def case_a_failure_on_one_rank_abandons_the_save_on_both():
    class Fragile:
        def state_dict(self):
            if RANK == 1:
                raise OSError("no space")
            return {}

        load_state_dict = state_dict

    with attempt("run") as run:
        with pytest.raises(OSError if RANK else autoresume.CheckpointError, match="no space"):
            Loop(model=make_net(), fragile=Fragile()).save()
        assert run.latest is None


@contextmanager
def without_the_group():
    world, dist.group.WORLD = dist.group.WORLD, None
    try:
        yield
    finally:
        dist.group.WORLD = world


def case_one_process_takes_over_from_two_ranks():
    model = sharded()
    optimizer = torch.optim.Adam(model.parameters(), lr=0.1)
    with attempt("run"):
        loop = Loop(model=model, optimizer=optimizer, loader=loader())
        loss_of(model, next(loop.batches())).backward()
        optimizer.step()
        loop.step_done()
        loop.save()
    weights = numbers(model)
    moments = [state["exp_avg"].full_tensor().tolist() for state in optimizer.state.values()]
    if RANK == 0:
        with without_the_group(), said() as lines, attempt("run", rank=0, world_size=1):
            model = make_net()
            optimizer = torch.optim.Adam(model.parameters())
            loop = Loop(model=model, optimizer=optimizer, loader=StatefulDataLoader(Numbers(), 4))
        assert (loop.step, loop.epoch, loop.batch) == (1, 0, 0)
        assert numbers(model) == weights
        assert [state["exp_avg"].tolist() for state in optimizer.state.values()] == moments
        assert optimizer.param_groups[0]["lr"] == 0.1
        assert "the number of ranks changed from 2 to 1 at step 1; epoch 0 starts again" in lines[0]
        assert "since SequentialSampler is not PyTorch's DistributedSampler" in lines[0]
    dist.barrier()
