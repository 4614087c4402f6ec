"""Writes real checkpoints for the tests, and harms them."""

import os

import torch


def trained(width=8):
    model = torch.nn.Linear(width, width)
    optimizer = torch.optim.Adam(model.parameters())
    model(torch.ones(width)).sum().backward()
    optimizer.step()
    return model, optimizer


def state(width=8):
    model, optimizer = trained(width)
    return {"model": model.state_dict(), "optimizer": optimizer.state_dict()}


def weights():
    return state()["model"]


def moments():
    return state()["optimizer"]


def save(path, value=None, at=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    torch.save(state() if value is None else value, path, **options)
    return stamp(path, at)


def write(path, data=b"", at=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return stamp(path, at)


def stamp(path, at):
    """Dates a file, or a folder and all in it, `at` seconds into a day long past."""
    if at is not None:
        for each in [path, *path.rglob("*")]:
            os.utime(each, (1_600_000_000 + at, 1_600_000_000 + at))
    return path


def cut(path, by=None):
    size = path.stat().st_size
    os.truncate(path, size // 2 if by is None else size - by)
    return path
