"""Small trainings in mixed precision, on the GPU if PyTorch finds one.

    train.py KIND [PID]

With the PID of the `autoresume run` above it, the first attempt asks for a stop, and the second is
killed some steps after a save. Dropout and noise come from the device's generator, so the result
shows whether that was put back.
"""

import hashlib
import os
import signal
import sys
import time
from contextlib import contextmanager

import autoresume
import torch
import torch.distributed as dist
from torch import nn
from torch.utils.data import DataLoader

STEPS, SAVE_EVERY, WIDTH = 100, 10, 64
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
# Few CPUs compute in half precision, and the frameworks refuse it there.
FP16 = DEVICE == "cuda"
ATTEMPT = int(os.environ["AUTORESUME_ATTEMPT"]) if sys.argv[2:] else None


class Mishaps:
    first = None

    @classmethod
    def before(cls, step):
        if cls.first is None:
            cls.first = step
            print(f"started at step {step}", flush=True)
        if ATTEMPT == 0 and step >= 3:
            if step == 3:
                os.kill(int(sys.argv[2]), signal.SIGUSR1)
            time.sleep(0.5)
        if ATTEMPT == 1 and step > cls.first + 2 * SAVE_EVERY + 3:
            os.kill(os.getpid(), signal.SIGKILL)


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.mix = nn.Sequential(nn.Conv1d(8, WIDTH, 3, padding=1), nn.BatchNorm1d(WIDTH))
        self.attend = nn.TransformerEncoderLayer(WIDTH, 4, WIDTH, 0.2, batch_first=True)
        self.head = nn.Linear(WIDTH, 1)

    def forward(self, inputs):
        noisy = inputs + torch.randn_like(inputs) / 10
        guess = self.head(self.attend(self.mix(noisy).transpose(1, 2))).float().mean((1, 2))
        return {"loss": (guess - inputs.sin().mean((1, 2))).square().mean()}


class Average:
    """Keeps the very tensor that it is given, which must therefore be on the device."""

    def __init__(self):
        self.tensor = torch.zeros(2, device=DEVICE)

    def state_dict(self):
        return {"tensor": self.tensor}

    def load_state_dict(self, state):
        self.tensor = state["tensor"]


def samples():
    return list(torch.randn(56, 8, 16, generator=torch.Generator().manual_seed(0)))


def random_batch():
    return torch.randn(4, 8, 16, device=DEVICE)


def adam(model):
    return torch.optim.AdamW(model.parameters(), 0.003, fused=DEVICE == "cuda")


@contextmanager
def process_group():
    backends = "cpu:gloo,cuda:nccl" if DEVICE == "cuda" else "gloo"
    dist.init_process_group(backends, store=dist.HashStore(), rank=0, world_size=1)
    try:
        yield
    finally:
        dist.destroy_process_group()


def steps_of(loop):
    while loop.step < STEPS:
        Mishaps.before(loop.step)
        yield
        loop.step_done()
        if loop.step % SAVE_EVERY == 0:
            loop.save()


def with_loop(net, model, dtype):
    from autoresume.torch import Loop

    optimizer, average = adam(model), Average()
    scaler = torch.amp.GradScaler(DEVICE, 2.0**20, growth_interval=7, enabled=dtype == torch.half)
    loop = Loop(model=model, optimizer=optimizer, scaler=scaler, average=average)
    for _ in steps_of(loop):
        with torch.autocast(DEVICE, dtype):
            loss = model(random_batch())["loss"]
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()
        average.tensor.lerp_(loss.detach().expand(2), 0.1)
    whole = (getattr(one, "full_tensor", one.detach)() for one in net.state_dict().values())
    return [*whole, average.tensor]


def train_loop():
    net = Net().to(DEVICE)
    return with_loop(net, net, torch.half if FP16 else torch.bfloat16)


def train_ddp():
    with process_group():
        net = Net().to(DEVICE)
        return with_loop(net, nn.parallel.DistributedDataParallel(net), torch.bfloat16)


def train_fsdp():
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import fully_shard

    with process_group():
        net = fully_shard(Net().to(DEVICE), mesh=init_device_mesh(DEVICE, (1,)))
        return with_loop(net, net, torch.bfloat16)


def train_graph():
    """The graph has been captured by the time that the checkpoint is loaded."""
    from autoresume.torch import Loop

    def update():
        net(random_batch())["loss"].backward()
        optimizer.step()

    net, rate = Net().cuda(), torch.tensor(0.003, device="cuda")
    optimizer = torch.optim.AdamW(net.parameters(), rate, capturable=True)
    scheduler = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.99)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        update()
    optimizer.zero_grad()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        update()
    loop = Loop(model=net, optimizer=optimizer, scheduler=scheduler)
    for _ in steps_of(loop):
        graph.replay()
        scheduler.step()
    return net.state_dict().values()


def train_late():
    """PyTorch has yet to start CUDA as the checkpoint is loaded."""
    from autoresume.torch import Loop

    net = Net()
    loop = Loop(model=net)
    optimizer = torch.optim.SGD(net.cuda().parameters(), 0.003)
    for _ in steps_of(loop):
        net(random_batch())["loss"].backward()
        optimizer.step()
        optimizer.zero_grad()
    return net.state_dict().values()


def train_background():
    from torch.distributed.checkpoint import async_save, load
    from torch.distributed.checkpoint.state_dict import get_state_dict, set_state_dict

    def state():
        weights, moments = get_state_dict(net, optimizer)
        return {"model": weights, "optimizer": moments, "random": generators.get_rng_state()}

    net, run, step = Net().to(DEVICE), autoresume.attach(), 0
    optimizer, generators = adam(net), torch.cuda if DEVICE == "cuda" else torch
    with process_group():
        if run.latest:
            load(saved := state(), checkpoint_id=run.latest.path)
            set_state_dict(
                net, optimizer, model_state_dict=saved["model"], optim_state_dict=saved["optimizer"]
            )
            generators.set_rng_state(saved["random"])
            step = run.latest.step
        while step < STEPS:
            Mishaps.before(step)
            with torch.autocast(DEVICE, torch.bfloat16):
                loss = net(random_batch())["loss"]
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            step += 1
            if run.should_checkpoint(step) or step % SAVE_EVERY == 0:
                with run.checkpoint(step, background=True) as folder:
                    run.commit_when(async_save(state(), checkpoint_id=folder))
        run.wait()
    return net.state_dict().values()


def train_accelerate():
    from accelerate import Accelerator
    from autoresume.accelerate import Loop

    accelerator, net = Accelerator(mixed_precision="fp16" if FP16 else "bf16"), Net()
    loader = DataLoader(samples(), 4, shuffle=True)
    model, optimizer, loader = accelerator.prepare(net, adam(net), loader)
    loop = Loop(accelerator, loader)
    for _ in range(loop.epoch, STEPS // len(loader)):
        for batch in loop.batches():
            Mishaps.before(loop.step)
            accelerator.backward(model(batch)["loss"])
            optimizer.step()
            optimizer.zero_grad()
            loop.step_done()
            if loop.step % SAVE_EVERY == 0:
                loop.save()
    return net.state_dict().values()


def train_lightning(edited=True):
    import lightning
    from autoresume.lightning import AutoResume

    class Module(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.net = Net()

        def training_step(self, batch):
            Mishaps.before(self.global_step)
            return self.net(batch)["loss"]

        def configure_optimizers(self):
            return adam(self)

    own = lightning.pytorch.callbacks.ModelCheckpoint("run", every_n_train_steps=SAVE_EVERY)
    trainer = lightning.Trainer(
        accelerator=DEVICE,
        devices=1,
        precision="16-mixed" if FP16 else "bf16-mixed",
        max_steps=STEPS,
        accumulate_grad_batches=2,
        callbacks=[AutoResume(every_n_steps=SAVE_EVERY) if edited else own],
        logger=False,
        enable_checkpointing=not edited,
        enable_progress_bar=False,
    )
    trainer.fit(module := Module(), DataLoader(samples(), 4, shuffle=True, pin_memory=FP16))
    return module.state_dict().values()


def train_transformers(edited=True):
    from autoresume.transformers import resume
    from transformers import Trainer, TrainerCallback, TrainingArguments

    class Watch(TrainerCallback):
        def on_pre_optimizer_step(self, args, state, control, **kwargs):
            Mishaps.before(state.global_step)

    args = TrainingArguments(
        "output" if edited else "run",
        use_cpu=DEVICE == "cpu",
        fp16=FP16,
        bf16=not FP16,
        max_steps=STEPS,
        per_device_train_batch_size=4,
        gradient_accumulation_steps=2,
        learning_rate=0.003,
        save_steps=SAVE_EVERY,
        report_to="none",
        disable_tqdm=True,
    )
    data = [{"inputs": one} for one in samples()]
    trainer = Trainer(Net(), args, train_dataset=data, callbacks=[Watch])
    trainer.train(resume_from_checkpoint=resume(trainer) if edited else None)
    return trainer.model.state_dict().values()


def train_hooked_lightning():
    return train_lightning(edited=False)


def train_hooked_transformers():
    return train_transformers(edited=False)


def main():
    if DEVICE == "cpu" and sys.argv[1] in ("graph", "late"):
        sys.exit("skip: PyTorch finds no GPU")
    torch.use_deterministic_algorithms(True)
    torch.manual_seed(ATTEMPT or 0)  # so that no seed can help a resume
    digest = hashlib.sha256()
    for tensor in globals()[f"train_{sys.argv[1]}"]():
        assert tensor.isfinite().all(), "the training has diverged, and its result shows nothing"
        digest.update(repr(tensor.tolist()).encode())
    print(f"result on {DEVICE}: {digest.hexdigest()}", flush=True)


if __name__ == "__main__":
    main()
