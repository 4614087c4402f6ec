"""Trainings that a release stops in mid-epoch, and that today's package takes up.

They use only what release 0.2.0 has. `case_store` runs under that, and the others under today's,
in a folder beside it.
"""

import json
import os
from contextlib import suppress
from functools import partial
from pathlib import Path

import autoresume.accelerate
import autoresume.lightning
import autoresume.torch
import autoresume.transformers
import torch
import transformers_runs
from accelerate import Accelerator
from accelerate.state import AcceleratorState, GradientState
from accelerate.utils import DataLoaderConfiguration
from harness import RANK, RANKS, attempt, numbers, seed
from lightning_runs import fit, shuffled, weights
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader, DistributedSampler
from torchdata.stateful_dataloader import StatefulDataLoader
from toys import Average, Numbers, loss_of, make_net, own_generator
from trainers_resized import Environment

STORED = Path.cwd().with_name("release") / "released.case_store"
EPOCHS = 2


def forget_accelerate():
    AcceleratorState._reset_state(reset_partial_state=True)
    GradientState._reset_state()
    os.environ.pop("ACCELERATE_USE_CPU", None)


def torch_loop(log, sharded=False):
    model, data = make_net(), Numbers(noisy=True, size=10 * RANKS)
    if RANKS == 1:
        loader = StatefulDataLoader(data, 2, shuffle=True, generator=own_generator())
    else:
        loader = StatefulDataLoader(data, 2, sampler=DistributedSampler(data))
        mesh = init_device_mesh("cpu", (RANKS,))
        model = fully_shard(model, mesh=mesh) if sharded else DistributedDataParallel(model)
    optimizer, average = torch.optim.Adam(model.parameters(), 0.05), Average()
    scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: 1 - step / 20)
    objects = {"model": model, "optimizer": optimizer, "scheduler": scheduler, "average": average}
    loop = autoresume.torch.Loop(**objects, loader=loader)
    for epoch in range(loop.epoch, EPOCHS):
        getattr(loader.sampler, "set_epoch", int)(epoch)
        for batch in loop.batches():
            (loss := loss_of(model, batch)).backward()
            average.weights = average.weights / 2 + loss.item()
            log.append((epoch, loop.step, loop.batch, batch.tolist()))
            if loop.batch % 2 == 0 or loop.batch == len(loader):
                optimizer.step()
                optimizer.zero_grad()
                scheduler.step()
                loop.step_done()
    return numbers(model), average.weights.tolist()


def accelerate_loop(log, **data):
    forget_accelerate()
    options = {"gradient_accumulation_steps": 2, "cpu": RANKS > 1}
    accelerator = Accelerator(**options, dataloader_config=DataLoaderConfiguration(**data))
    optimizer = torch.optim.Adam((model := make_net()).parameters(), 0.05)
    scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: 1 - step / 20)
    loader = DataLoader(Numbers(size=10 * RANKS), 2, shuffle=True)
    model, optimizer, scheduler, loader = accelerator.prepare(model, optimizer, scheduler, loader)
    loop = autoresume.accelerate.Loop(accelerator, loader)
    for epoch in range(loop.epoch, EPOCHS):
        for batch in loop.batches():
            with accelerator.accumulate(model):
                accelerator.backward(loss_of(model, batch))
                optimizer.step()
                scheduler.step()
                optimizer.zero_grad()
            log.append((epoch, loop.step, loop.batch, batch.tolist()))
            loop.step_done()
    return numbers(model)


def lightning_fit(log, **options):
    if RANKS > 1:
        options |= {"strategy": "ddp", "devices": RANKS, "plugins": [Environment()]}
    options |= {"max_epochs": EPOCHS, "accumulate_grad_batches": 4 // RANKS}
    return weights(fit("lightning", log, lambda _: [autoresume.lightning.AutoResume()], **options))


def hugging_face(log):
    forget_accelerate()
    options = {"ddp_backend": "gloo"} if RANKS > 1 else {}
    trainer = transformers_runs.train(Path("output").resolve(), log, **options)
    return transformers_runs.weights(trainer)


def stateful():
    return StatefulDataLoader(shuffled().dataset, 2, shuffle=True)


# Each has three updates in an epoch.
TRAININGS = {
    "torch": torch_loop,
    "accelerate": accelerate_loop,
    "accelerate-stateful": partial(accelerate_loop, use_stateful_dataloader=True),
    "accelerate-dispatched": partial(accelerate_loop, dispatch_batches=True),
    "lightning": lightning_fit,
    "lightning-stateful": partial(lightning_fit, loader=stateful),
    "transformers": hugging_face,
}
if RANKS > 1:
    TRAININGS["torch-sharded"] = partial(torch_loop, sharded=True)
STOPS = (1, 4)


def one_attempt(folder, train, log, polls, number):
    """Returns what `train` does, unless it is stopped. Each `number` has other seeds."""
    folder.mkdir(exist_ok=True)
    os.chdir(folder)
    seed(RANK + 100 * number)
    with suppress(SystemExit), attempt("run", polls):
        return train(log)
    return None


def case_store():
    assert autoresume.__version__ == os.environ["RELEASE"]
    for name, train in TRAININGS.items():
        for polls in (None, *STOPS):
            log = []
            result = one_attempt(STORED / f"{name}-{polls}", train, log, polls, 0)
            assert (result is None) == bool(polls)
            Path(f"rank-{RANK}.json").write_text(json.dumps([log, result]))


def assert_resumes(prefix):
    """Today's package stops once more, so that it also saves on from what it has loaded."""
    assert autoresume.__version__ != os.environ["RELEASE"]
    for name in (one for one in TRAININGS if one.startswith(prefix)):
        unbroken = json.loads((STORED / f"{name}-None/rank-{RANK}.json").read_text())
        for polls in STOPS:
            folder = STORED / f"{name}-{polls}"
            log, _ = json.loads((folder / f"rank-{RANK}.json").read_text())
            assert (folder / "run/latest").resolve().name == f"step-{polls:09}", folder.name
            assert one_attempt(folder, TRAININGS[name], log, 1, 1) is None
            result = one_attempt(folder, TRAININGS[name], log, None, 2)
            assert json.loads(json.dumps([log, result])) == unbroken, folder.name


def case_the_pytorch_loop():
    assert_resumes("torch")


def case_the_accelerate_loop():
    assert_resumes("accelerate")


def case_lightning():
    assert_resumes("lightning")


def case_the_trainer():
    assert_resumes("transformers")
