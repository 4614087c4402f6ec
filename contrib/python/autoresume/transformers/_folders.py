"""Keeps the Trainer's checkpoint-N folders and the run's checkpoints in step.

The Trainer writes in place, and deletes old folders before the new one is durable. So a checkpoint
of ours holds hard links to its files: they outlive the rotation, and take no space until then.
"""

from __future__ import annotations

import json
import os
import re
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from .._extras import warn
from .._fresh import fresh, fresh_glob
from .._trainers import job_id

ASIDE = "_autoresume-aside"  # push_to_hub leaves out names that start with an underscore
_ASKED = "_autoresume-asked"  # marks a checkpoint-N that the Trainer would not have written
_OUTPUTS = "output_dirs.json"


def trainer_folder(output_dir: Path, step: int) -> Path:
    return output_dir / f"checkpoint-{step}"


def list_tree(folder: Path) -> list[str]:
    """The files and empty folders below it, the latter with a slash at the end."""
    names = []
    with os.scandir(fresh(folder)) as entries:
        for entry in entries:
            if entry.is_dir():
                names += [f"{entry.name}/{name}" for name in list_tree(Path(entry)) or [""]]
            elif entry.name != _ASKED:
                names.append(entry.name)
    return names


def share_of(rank: int, seen_by_rank: list[list[str]]) -> list[str]:
    """Gives each name to one of the ranks that see it, in turn, since a link may be a copy."""
    seers: dict[str, list[int]] = {}
    for seer, names in enumerate(seen_by_rank):
        for name in names:
            seers.setdefault(name, []).append(seer)
    return [
        name
        for turn, (name, ranks) in enumerate(sorted(seers.items()))
        if ranks[turn % len(ranks)] == rank
    ]


def link(names: list[str], source: Path, target: Path) -> None:
    for folder in {os.path.dirname(name) for name in names}:
        (target / folder).mkdir(parents=True, exist_ok=True)
    for name in names:
        if not name.endswith("/"):
            _link_or_copy(source / name, target / name)


def _link_or_copy(source: Path, target: Path) -> None:
    try:
        os.link(source.resolve(), target)
    except OSError:  # another file system, or one without links
        shutil.copyfile(source, target)


def unlink_shared(folder: Path) -> None:
    """Removes the files that have another name, so that they are written anew."""
    for path in list(fresh(folder).rglob("*")):
        with suppress(FileNotFoundError):  # another node came first
            if fresh(path).is_file() and path.stat().st_nlink > 1:
                path.unlink()


def set_aside_after(output_dir: Path, step: int) -> None:
    """Moves the folders that training would write again: torn, or left by another history.

    Writing there would change a committed checkpoint through its links, and the rotation would
    count them, and delete whole ones in their place.
    """
    for folder in _numbered(output_dir):
        if (_step_of(folder) or 0) <= step:
            continue
        (output_dir / ASIDE).mkdir(exist_ok=True)
        aside = Path(tempfile.mkdtemp(prefix=f"{folder.name}.", dir=output_dir / ASIDE))
        try:
            folder.rename(aside)
        except FileNotFoundError:  # another node came first
            aside.rmdir()
            continue
        warn(
            f"training starts at step {step} and would write over {folder.name}; it is now "
            f"{ASIDE}/{aside.name} in output_dir. To start from it, give it to --ckpt-from"
        )


def mark_asked(folder: Path, run_dir: Path) -> None:
    (folder / _ASKED).write_bytes(os.fsencode(run_dir))


def drop_asked(output_dir: Path, run_dir: Path, spared: set[str]) -> None:
    """Removes the folders of this run's earlier saves, which its checkpoints hold too.

    They would fill the disk whatever --ckpt-keep says, or push the Trainer's own out of its limit.
    """
    for mark in fresh_glob(output_dir, f"checkpoint-*/{_ASKED}"):
        with suppress(OSError):  # it only costs space
            if mark.parent.name not in spared and mark.read_bytes() == os.fsencode(run_dir):
                shutil.rmtree(mark.parent)


def note_outputs(checkpoint: Path, output_dirs: list[Path]) -> None:
    paths = [os.path.realpath(one) for one in output_dirs]
    (checkpoint / _OUTPUTS).write_text(json.dumps({"job": job_id(), "output_dirs": paths}))


def earlier_outputs(checkpoint: Path, output_dir: Path) -> list[Path]:
    """Where this job's attempts wrote before, as they do if output_dir has a date in it."""
    if not (job_id() and (checkpoint / _OUTPUTS).is_file()):
        return []
    noted = json.loads((checkpoint / _OUTPUTS).read_text())
    paths = map(Path, noted["output_dirs"] if noted["job"] == job_id() else [])
    return [one for one in paths if one != output_dir.resolve() and _numbered(one)]


def _numbered(output_dir: Path) -> list[Path]:
    found = [one for one in fresh(output_dir).glob("checkpoint-*") if _step_of(one) is not None]
    return sorted(found, key=lambda one: _step_of(one) or 0)


def _step_of(folder: Path) -> int | None:
    number = re.fullmatch(r"checkpoint-([0-9]+)", folder.name)
    return int(number[1]) if number and folder.is_dir() else None


def rotate_earlier(earlier: list[Path], output_dir: Path, limit: int, spared: set[str]) -> None:
    """The Trainer holds only its present output_dir to save_total_limit."""
    old = [folder for one in earlier for folder in _numbered(one)]
    surplus = max(0, len(old) + len(_numbered(output_dir)) - limit)
    for folder in [one for one in old if one.name not in spared][:surplus]:
        warn(f"deleting {folder}, of an earlier attempt, for save_total_limit={limit}")
        shutil.rmtree(folder, ignore_errors=True)


def drop_rotated(committed: dict[int, Path], output_dir: Path) -> None:
    """Outside a job nothing prunes, and the links would defeat save_total_limit.

    `committed` has what this process committed before its newest checkpoint.
    """
    for step, path in list(committed.items()):
        reasons_to_stay = trainer_folder(output_dir, step), path / ".autoresume.keep"
        if any(fresh(one).exists() for one in reasons_to_stay):
            continue
        del committed[step]
        with suppress(OSError):  # it only costs space
            # Under its own name, half of a checkpoint could be offered.
            shutil.rmtree(path.rename(path.with_name(f".deleting-{path.name}")))
