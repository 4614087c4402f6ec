"""Small data and a small network, in which every generator matters."""

import os
import random

import numpy as np
import torch
from torch import nn
from torch.utils.data import Dataset, IterableDataset, Sampler, get_worker_info

SAMPLES, EPOCHS = 20, 3
# Several ranks would each need a GPU of their own.
DEVICE = "cuda" if torch.cuda.is_available() and "WORLD_SIZE" not in os.environ else "cpu"


class Numbers(Dataset):
    def __init__(self, noisy=False, size=SAMPLES):
        self.noisy, self.size = noisy, size

    def __len__(self):
        return self.size

    def __getitem__(self, index):
        return index + (torch.rand(()).item() / 2 if self.noisy else 0)


class Stream(IterableDataset):
    def __iter__(self):
        worker = get_worker_info()
        return iter(range(worker.id, SAMPLES, worker.num_workers) if worker else range(SAMPLES))


class SeekingStream(IterableDataset):
    """Counts its epochs, so that it has state between them too."""

    def __init__(self):
        self.done = self.epoch = 0

    def __iter__(self):
        mine = list(Stream())
        while self.done < len(mine):
            self.done += 1
            yield mine[self.done - 1] + self.epoch / 8
        self.done, self.epoch = 0, self.epoch + 1

    def state_dict(self):
        return {"done": self.done, "epoch": self.epoch}

    def load_state_dict(self, state):
        self.done, self.epoch = state["done"], state["epoch"]


class RestartingStream(SeekingStream):
    """Rewinds as an epoch begins, unless it has just been given a place."""

    loaded = False

    def __iter__(self):
        self.done, self.loaded = self.done if self.loaded else 0, False
        for item in list(Stream())[self.done :]:
            self.done += 1
            yield item

    def load_state_dict(self, state):
        super().load_state_dict(state)
        self.loaded = True


class OwnDraws(Sampler):
    """Shuffles with generators of its own, one of each kind."""

    def __init__(self):
        self.new, self.old = np.random.default_rng(0), np.random.RandomState(0)
        self.plain, self.torch = random.Random(0), torch.Generator().manual_seed(0)

    def __len__(self):
        return SAMPLES

    def __iter__(self):
        order = torch.randperm(SAMPLES, generator=self.torch).tolist()
        for one in (self.new, self.old, self.plain):
            one.shuffle(order)
        return iter(order)


class Wrapper(Sampler):
    """Holds another under a name of its own."""

    def __init__(self, base):
        self.base = base

    def __len__(self):
        return len(self.base)

    def __iter__(self):
        return iter(self.base)


class Eager(Sampler):
    """Shuffles in iter() itself, with the global generator. With a size, it gives batches."""

    def __init__(self, batch_size=None):
        self.batch_size = batch_size

    def __len__(self):
        return SAMPLES // (self.batch_size or 1)

    def __iter__(self):
        order = torch.randperm(SAMPLES)
        return iter((order.reshape(-1, self.batch_size) if self.batch_size else order).tolist())


WORKERS = [{}, {"num_workers": 1}, {"num_workers": 1, "persistent_workers": True}]


def make_net():
    return nn.Sequential(nn.Linear(1, 8), nn.Dropout(0.3), nn.Tanh(), nn.Linear(8, 2)).to(DEVICE)


def loss_of(model, batch):
    inputs = batch.float().to(DEVICE).unsqueeze(1) / SAMPLES + random.random() + np.random.normal()
    return (model(inputs) - 1).square().mean()


def calm_net():
    """Draws no random number, so that it can learn the same on any number of ranks."""
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        return nn.Sequential(nn.Linear(1, 7), nn.Tanh(), nn.Linear(7, 2)).double()


def calm_loss(model, batch):
    inputs = batch.double().unsqueeze(1) / SAMPLES
    return (model(inputs) - torch.sin(5 * inputs)).square().mean()


def updates(loop, optimizer, loss):
    """Six in all. Gives the step's number after each, before the loop counts it and may save."""
    while loop.step < 6:
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()
        yield loop.step
        loop.step_done()


class Wide(torch.optim.Optimizer):
    """Keeps a state that the weights' own type would round, as Adafactor does for bfloat16."""

    def __init__(self, parameters):
        super().__init__(parameters, {"lr": 0.01})

    @torch.no_grad()
    def step(self, closure=None):
        loss = torch.enable_grad()(closure)() if closure else None
        for weight in (one for group in self.param_groups for one in group["params"]):
            state = self.state[weight]
            copy = state["copies"][0] if state else weight.double()
            state["copies"] = [copy - 0.01 * weight.grad.double() / 3]
            weight.copy_(state["copies"][0])
        return loss


class Average:
    """Keeps the very tensor that it is given."""

    def __init__(self, device=DEVICE):
        self.weights = torch.ones(2, device=device)

    def state_dict(self):
        return {"weights": self.weights}

    def load_state_dict(self, state):
        self.weights = state["weights"]


def own_generator():
    return torch.Generator().manual_seed(random.getrandbits(32))
