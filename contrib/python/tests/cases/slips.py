"""Bodies of a loop that are right only while no rank accumulates, or only for one accumulation."""

import copy
import math
from contextlib import nullcontext

import autoresume
import autoresume.accelerate
import autoresume.torch
import pytest
import torch
from accelerate import Accelerator
from accelerate.state import AcceleratorState, GradientState
from accelerate_resized import shuffled
from harness import numbers
from regroup import assert_same, run
from torch.nn.parallel import DistributedDataParallel
from torch.nn.utils import clip_grad_norm_
from torch.optim.lr_scheduler import ExponentialLR
from torch_resized import distributed
from toys import calm_loss, calm_net


def with_torch(style):
    def train(outcome):
        model, loader = DistributedDataParallel(calm_net()), distributed()
        optimizer = torch.optim.Adam(model.parameters(), 0.05)
        scheduler = ExponentialLR(optimizer, 0.9)
        objects = {"model": model, "optimizer": optimizer, "scheduler": scheduler}
        loop, first = autoresume.torch.Loop(**objects, loader=loader, global_batch=8), True
        for batch in loop.batches():
            due = loop.batch % 3 == 0 if style == "counts" else loop.update_due
            syncs = loop.batch % 2 == 0 if style == "counts for no_sync" else due
            with nullcontext() if syncs else model.no_sync():
                loss = calm_loss(model, batch) * loop.weight
                if style == "clears before" or (style == "careful" and first):
                    optimizer.zero_grad(set_to_none=False)
                    model.zero_grad()
                loss.backward()
            clip_grad_norm_(model.parameters(), 0.1 if due or style == "clips" else math.inf)
            if due or style == "steps":
                optimizer.step()
            if due or style == "schedules":
                scheduler.step()
            if due or style == "clears after":
                model.zero_grad(set_to_none=False)
                optimizer.zero_grad()
            if first := due:
                loop.step_done()
        outcome.weights = numbers(model)

    return train


def with_accelerate(style, global_batch=None):
    def train(outcome):
        AcceleratorState._reset_state(reset_partial_state=True)
        GradientState._reset_state()
        accelerator, model = Accelerator(cpu=True), calm_net()
        optimizer = torch.optim.Adam(model.parameters(), 0.05)
        accelerator.register_for_checkpointing(scheduler := ExponentialLR(optimizer, 0.9))
        model, optimizer, loader = accelerator.prepare(model, optimizer, shuffled())
        loop = autoresume.accelerate.Loop(accelerator, loader, global_batch=global_batch)
        for batch in loop.batches():
            with accelerator.accumulate(model):
                accelerator.backward(calm_loss(model, batch))
                if style != "counts" or loop.batch % 3 == 0:
                    optimizer.step()
                (model if style == "clears the model" else optimizer).zero_grad()
            if accelerator.sync_gradients or style == "schedules":
                scheduler.step()
            loop.step_done()

    return train


def assert_refused(name, train, complaint):
    def refused(outcome):
        with pytest.raises(autoresume.Error, match=complaint):
            train(outcome)

    run(name, refused, 2)


def case_slips_in_a_pytorch_loop_are_named():
    for style, complaint in {
        "clears before": r"batch 2, zero_grad\(\) drops",
        "clears after": r"batch 1, zero_grad\(\) drops",
        "steps": "the optimizer steps before .* only if loop.update_due",
        "schedules": "a scheduler steps twice",
        "counts": "ends without a step",
        "counts for no_sync": r"batch 13, .* runs under no_sync\(\)",
        "clips": "clip only if",
    }.items():
        assert_refused(style, with_torch(style), complaint)


def case_a_careful_loop_may_clear_twice_and_use_no_sync():
    train = with_torch("careful")
    assert_same(run("resumed", train, (2, 1), (3, 2), 1), run("unbroken", train, 2))


def case_a_model_can_be_copied_while_it_is_watched():
    def train(outcome):
        model = DistributedDataParallel(calm_net())
        loop = autoresume.torch.Loop(model=model, loader=distributed(), global_batch=8)
        for batch in loop.batches():
            twin = copy.deepcopy(model)
            calm_loss(twin, batch).backward()
            assert model.module[0].weight.grad is None
            twin.zero_grad()
        assert "forward" not in vars(model)

    run("run", train, 2)


def case_slips_under_accelerate_are_named():
    for style, complaint in {
        "clears the model": r"zero_grad\(\) drops .* only if accelerator.sync_gradients",
        "schedules": "a scheduler steps twice",
        "counts": "ends without a step",
    }.items():
        assert_refused(style, with_accelerate(style, 8), complaint)


def case_a_slip_that_only_our_accumulation_brings_out_is_refused_with_no_global_batch_too():
    def train(outcome):
        if torch.distributed.is_initialized() and torch.distributed.get_world_size() == 2:
            with_accelerate("clears the model")(outcome)
            return
        with pytest.raises(autoresume.Error, match=r"zero_grad\(\) drops"):
            with_accelerate("clears the model")(outcome)

    run("run", train, (2, 2), 1)
    assert "depend on" not in run("right", with_accelerate(None), (2, 2), 1).log
