"""Keeps copies of the files that a call's checkpoint callbacks wrote, and puts them back.

Folds often write one file, and read it after fit(). A link would not do: it is written in place.
"""

from __future__ import annotations

import filecmp
import hashlib
import json
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from _autoresume_hook import say

from .._fresh import fresh
from .ledger import job_folder

_KEPT, _LIST = "_autoresume-files", "list.json"
_BUDGET = 2**28  # bytes at each save, beyond which only the needed files are copied


@dataclass
class Written:
    """By one callback."""

    root: str  # its folder or only file, which may have another name at each start
    paths: list[str] = field(default_factory=list)  # the best or newest last
    needs_last: bool = True


def keep(savers: Sequence[Written], checkpoint: Path) -> None:
    kept: list[tuple[int, str]] = []
    room = _BUDGET
    for number, saver in enumerate(savers):
        for age, path in enumerate(map(fresh, dict.fromkeys(reversed(saver.paths)))):
            if path.is_symlink() or not (path.is_file() and path.is_relative_to(saver.root)):
                continue
            if path.stat().st_size <= room or (age == 0 and saver.needs_last):
                room -= path.stat().st_size
                (checkpoint / _KEPT).mkdir(exist_ok=True)
                shutil.copyfile(path, checkpoint / _KEPT / str(len(kept)))
                kept.append((number, os.path.relpath(path, saver.root)))
    if kept:
        (checkpoint / _KEPT / _LIST).write_text(json.dumps(kept))


def put_back(savers: Sequence[Written], checkpoint: Path) -> None:
    listed = checkpoint / _KEPT / _LIST
    kept = json.loads(listed.read_text()) if listed.is_file() else []
    for place, (number, name) in reversed(list(enumerate(kept))):
        if number < len(savers):
            path = Path(savers[number].root, name)
            _replace(path, checkpoint / _KEPT / str(place))
            savers[number].paths.append(os.fspath(path))


def _replace(path: Path, copy: Path) -> None:
    if fresh(path).is_file() and filecmp.cmp(path, copy, shallow=False):
        return
    if path.is_file():
        aside = _aside(path, path.name)
        aside.parent.mkdir(exist_ok=True)
        shutil.move(path, aside)
        say(f"putting back this training's {path}; the file that was there is now {aside}")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    os.replace(shutil.copyfile(copy, draft), path)
    _aside(copy, path.name).unlink(missing_ok=True)  # an earlier call's replay moved it there


def _aside(content: Path, name: str) -> Path:
    """Named by its content, so that attempts do not pile up copies."""
    digest = hashlib.sha256()
    with content.open("rb") as file:
        while block := file.read(2**20):
            digest.update(block)
    return job_folder() / ".autoresume" / "displaced" / f"{digest.hexdigest()[:16]}-{name}"
